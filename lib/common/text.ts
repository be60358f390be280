import { LIMITS } from './limits.js';

export function firstLine(text: string, maxChars = 100): string {
  const line = Array.from(text.trim().split(/\r?\n/, 1)[0] ?? '');
  return line.length > maxChars ? `${line.slice(0, maxChars - 1).join('')}…` : line.join('');
}

/** Cuts the middle out of a long text, and says how much is missing. It keeps more of the end, where runners sum up. */
export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const head = text.slice(0, Math.floor(maxChars / 3)).replace(/[\uD800-\uDBFF]$/, '');
  const tail = text.slice(head.length - maxChars).replace(/^[\uDC00-\uDFFF]/, '');
  return `${head}\n[… ${text.length - head.length - tail.length} characters left out …]\n${tail}`;
}

/** A note in full or, where it is as long as a log, its first line. */
export function gistOf(note: string): string {
  return note.length <= LIMITS.summaryChars
    ? note
    : `${firstLine(note, 200)} (a note of ${plural(note.split('\n').length, 'line')})`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few of a list, and how many more there are. */
export function some(entries: string[], max = 5): string {
  const more = entries.length > max ? ` and ${entries.length - max} more` : '';
  return `${entries.slice(0, max).join(', ')}${more}`;
}

export function short(hash: string): string {
  return hash.slice(0, 10);
}

/** A short, stable name for a text (FNV-1a). It tells findings apart; it is no secret and no proof. */
export function fingerprint(text: string): string {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, '0');
}

/** One line that Markdown shows as it was written: no markup, link, mention or HTML. */
export function escapeMarkdown(text: string): string {
  return text
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]<>#|~&!$]|:(?=\/\/)/g, '\\$&')
    .replaceAll('@', '@\u2060');
}

/** Control characters and direction overrides become visible, so that text cannot drive a terminal. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, (character) => {
    return `\\u{${character.charCodeAt(0).toString(16)}}`;
  });
}

const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(?<!\d)(\d+(?:\.\d+)?) ?(ms|[dhms])/g;

/** Reads `90s`, `30m` or `1h30m`. Null for anything else, zero and bare numbers included. */
export function parseDuration(text: string): number | null {
  let totalMs = 0;
  const rest = text.replace(PART, (_part, count: string, unit: keyof typeof UNIT_MS) => {
    totalMs += Number(count) * UNIT_MS[unit];
    return '';
  });
  return rest.trim() === '' && totalMs >= 1 ? Math.round(totalMs) : null;
}

/** The two largest units, as in `1h30m`. */
export function formatDuration(durationMs: number): string {
  if (durationMs < 1000) return `${Math.round(durationMs)}ms`;
  let left = durationMs;
  const parts: string[] = [];
  for (const unit of ['d', 'h', 'm', 's'] as const) {
    const count = Math.floor(left / UNIT_MS[unit]);
    left -= count * UNIT_MS[unit];
    if (count > 0 || parts.length > 0) parts.push(count > 0 ? `${count}${unit}` : '');
  }
  return parts.slice(0, 2).join('');
}

/** A word as the shell has to be given it, in quotes only where it needs them. */
export function shellQuote(word: string): string {
  return /^[\w@./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function withoutPasswords(text: string): string {
  return text.replace(/(https?:\/\/)[^/@\s]+@/g, '$1');
}

/** What follows each place at which `separator` stands, the longest first. With `lengths`, only tails of those lengths. */
export function tailsAfter(text: string, separator: string, lengths?: Set<number>): string[] {
  const tails: string[] = [];
  for (let at = text.indexOf(separator); at !== -1; at = text.indexOf(separator, at + 1)) {
    const start = at + separator.length;
    if (lengths?.has(text.length - start) ?? true) tails.push(text.slice(start));
  }
  return tails;
}
