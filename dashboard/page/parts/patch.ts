import { parsePatch as parseUnifiedDiff, type StructuredPatch, type StructuredPatchHunk } from 'diff';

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

const KINDS: Record<string, DiffLine['kind']> = { '+': 'added', '-': 'removed', ' ': 'same' };
/** Git's headers that say something a hunk does not. */
const NOTE = /^(new file|deleted file|old mode|new mode|rename |copy )/;
const BINARY = /^(GIT binary patch$|Binary file)/;
/** The line that `clip` puts in place of the middle of a long diff. */
const GAP = /\n(?=\[… \d+ characters left out …\]\n)/;
/** No file's content can forge this line, since git puts a sign before each line of content. */
const NEXT_FILE = /\n(?=diff --git )/;

/** Reads a unified diff, git's or a plain one. Its middle may have been cut out, even within a hunk. */
export function parsePatch(patch: string): DiffFile[] {
  const [head = '', tail] = patch.replace(/\n$/, '').split(GAP);
  if (head === '') return [];
  const files = head.split(NEXT_FILE).flatMap(filesIn);
  if (tail === undefined) return files;
  // The file to which the lines after the gap belong was named in the part that is cut out, if at all.
  const [afterGap = '', ...sections] = tail.split(NEXT_FILE);
  const [gap = '', cutLine = '', ...rest] = afterGap.split('\n');
  const nameless = { path: '(after a part that is left out)', lines: [note(gap), note(cutLine), ...unnumbered(rest)] };
  return [...files, nameless, ...sections.flatMap(filesIn)];
}

/** `section` is one file of git's diff, or a whole plain diff. */
function filesIn(section: string): DiffFile[] {
  const lines = section.split('\n');
  const files = parseIfWhole(section);
  if (!files) {
    const [named] = parseIfWhole(lines[0] ?? '') ?? [];
    const firstHunk = lines.findIndex(isHunkHeader);
    const body = unnumbered(lines.slice(Math.max(0, firstHunk)));
    return [{ path: named ? pathOf(named) : '', lines: [...gitNotes(lines), ...body] }];
  }
  // The library drops a hunk's header, in which git names the function around it.
  const headers = lines.filter(isHunkHeader);
  return files.map((file) => {
    const hunks = file.hunks.flatMap((hunk) => [note(headers.shift() ?? ''), ...numbered(hunk)]);
    if (file.isGit) return { path: pathOf(file), lines: [...gitNotes(lines), ...hunks] };
    return { path: pathOf(file), lines: hunks.length > 0 ? hunks : [note('Binary, or too changed to show')] };
  });
}

/** Null for a diff that is cut short, which the library refuses. */
function parseIfWhole(diff: string): StructuredPatch[] | null {
  try {
    return parseUnifiedDiff(diff);
  } catch {
    return null;
  }
}

function gitNotes(lines: string[]): DiffLine[] {
  const notes = lines.filter((line) => NOTE.test(line)).map(note);
  return lines.some((line) => BINARY.test(line)) ? [...notes, note('Binary content, not shown')] : notes;
}

function numbered({ oldStart, newStart, lines }: StructuredPatchHunk): DiffLine[] {
  let [before, after] = [oldStart, newStart];
  return unnumbered(lines).map((line) => {
    if (line.kind === 'added') return { ...line, after: after++ };
    if (line.kind === 'removed') return { ...line, before: before++ };
    return line.kind === 'same' ? { ...line, before: before++, after: after++ } : line;
  });
}

function unnumbered(lines: string[]): DiffLine[] {
  return lines.map((line) => {
    // Git can be set to leave out the space before an empty line.
    const kind = KINDS[line[0] ?? ' '];
    return kind ? { kind, text: line.slice(1) } : note(line);
  });
}

function note(text: string): DiffLine {
  return { kind: 'note', text };
}

function isHunkHeader(line: string): boolean {
  return line.startsWith('@@ ');
}

function pathOf({ oldFileName = '', newFileName = '' }: StructuredPatch): string {
  return (newFileName === '/dev/null' ? oldFileName : newFileName).replace(/^[ab]\//, '');
}
