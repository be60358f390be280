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
export function fenced(written: string, maxChars: number): string {
  const body = clip(printable(written).trim(), maxChars);
  const longest = Math.max(2, ...(body.match(/`+/g) ?? []).map((run) => run.length));
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${body}\n${fence}`;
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
