import { clip, escapeMarkdown, firstLine, printable } from '../common/text.js';

/** A word joiner. It cannot be seen, and it ends whatever GitHub was about to recognise. */
const JOINER = '\u2060';

/** Anyone's text, on one line, as it was written. */
export function text(written: string, maxChars = 300): string {
  const line = firstLine(printable(written).replace(/\s+/g, ' '), maxChars)
    // GitHub finds addresses, issue numbers and emoji after the escapes are gone.
    .replace(/www(?=\.)|:(?=\S)|#(?=\d)|GH(?=-\d)/gi, `$&${JOINER}`)
    .replace(/^(?=[-+=]|\d+[.)])/, JOINER);
  return escapeMarkdown(line);
}

/** A block that nothing inside it can close. */
export function fenced(written: string, maxChars: number, language = 'text'): string {
  const body = clip(printable(written).trim(), maxChars);
  const longest = (body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${body}\n${fence}`;
}

/** Rows whose cells are already Markdown. The first is the head. */
export function table([head = [], ...rows]: string[][]): string[] {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
}

/** A section of at most `maxChars`. Lines are left out whole, so that no escape or row is cut in two. */
export function section(title: string, lines: string[], maxChars: number): string[] {
  let room = maxChars;
  const kept = lines.filter((line) => (room -= line.length + 1) >= 0);
  const rest = lines.length - kept.length;
  if (lines.length === 0) return [];
  return [`### ${title}`, kept.join('\n'), ...(rest > 0 ? [`… and ${rest} more, left out for length.`] : [])];
}

/** Shown only to a reader who asks for it. */
export function folded(summary: string, blocks: string[]): string[] {
  return blocks.length > 0 ? [`<details><summary>${summary}</summary>`, ...blocks, '</details>'] : [];
}

// A block is our part of a text that others may write in too. Its marks are comments, which no page shows.

function marksOf(name: string): [string, string] {
  return [`<!-- countersign:${name} -->`, `<!-- /countersign:${name} -->`];
}

/** What stands before a block, in it, and after it. Null where the text has none. */
export function splitAtBlock(whole: string, name: string): [string, string, string] | null {
  const [open, close] = marksOf(name);
  const start = whole.indexOf(open);
  const end = start === -1 ? -1 : whole.indexOf(close, start);
  if (end === -1) return null;
  return [whole.slice(0, start), whole.slice(start + open.length, end).trim(), whole.slice(end + close.length)];
}

export function hasBlock(whole: string, name: string): boolean {
  return splitAtBlock(whole, name) !== null;
}

/** Puts a block in place of the one of that name, or else at the end. Null takes it out. */
export function withBlock(whole: string, name: string, content: string | null): string {
  const [open, close] = marksOf(name);
  // A task or a diff may quote a mark, which must not end the block.
  const block =
    content === null
      ? ''
      : [open, content.trim().replace(/<!--(?= \/?countersign:)/g, `<!${JOINER}--`), close].join('\n\n');
  const parts = splitAtBlock(whole, name);
  if (parts) return `${parts[0]}${block}${parts[2]}`;
  return [whole.trimEnd(), block].filter(Boolean).join('\n\n');
}

/** GitLab makes a new line of each `\n` in a push option, and takes a line that begins with a slash for a command. */
export function inertOnGitLab(written: string): string {
  return written.replace(/\\(?=n)/g, `\\${JOINER}`).replace(/^(?=[ \t]*\/)/gm, JOINER);
}
