export interface DiffLine {
  kind: 'added' | 'removed' | 'same' | 'note';
  before?: number;
  after?: number;
  text: string;
}

export interface DiffFile {
  path: string;
  lines: DiffLine[];
}

/** Git's headers that say something a hunk does not. */
const NOTE = /^(new file|deleted file|old mode|new mode|rename |copy )/;

/** Reads a unified diff. Hunks are counted off, so that a changed line which looks like a header stays a line. */
export function parsePatch(patch: string): DiffFile[] {
  const files: DiffFile[] = [];
  let file: DiffFile = { path: '', lines: [] };
  let [before, after, beforeEnd, afterEnd] = [0, 0, 0, 0];
  let inGitHeader = false;
  const begin = (path: string): void => void files.push((file = { path, lines: [] }));
  const note = (text: string): void => void file.lines.push({ kind: 'note', text });

  for (const line of patch.split('\n')) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if ((before < beforeEnd || after < afterEnd) && !line.startsWith('\\')) {
      const text = line.slice(1);
      if (line.startsWith('+')) file.lines.push({ kind: 'added', after: after++, text });
      else if (line.startsWith('-')) file.lines.push({ kind: 'removed', before: before++, text });
      else file.lines.push({ kind: 'same', before: before++, after: after++, text });
    } else if (hunk) {
      [before, after, inGitHeader] = [Number(hunk[1]), Number(hunk[3]), false];
      [beforeEnd, afterEnd] = [before + Number(hunk[2] ?? 1), after + Number(hunk[4] ?? 1)];
      note(line);
    } else if (line.startsWith('diff --git ')) {
      const names = line.slice('diff --git '.length);
      begin(pathOf(names.slice(Math.ceil(names.length / 2))));
      inGitHeader = true;
    } else if (line.startsWith('--- ')) {
      if (!inGitHeader) begin(pathOf(line.slice(4)));
    } else if (line.startsWith('+++ ')) file.path = line === '+++ /dev/null' ? file.path : pathOf(line.slice(4));
    else if (line.startsWith('rename to ')) file.path = line.slice('rename to '.length);
    else if (line === 'GIT binary patch') note('Binary content, not shown');
    else if (inGitHeader ? NOTE.test(line) : line !== '') note(line);
  }
  return files;
}

function pathOf(name: string): string {
  return name
    .replace(/\t.*$/, '')
    .replace(/^"(.*)"$/, '$1')
    .replace(/^[ab]\//, '');
}
