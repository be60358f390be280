import { diffArrays } from 'diff';
import { surplus } from '../../common/lists.js';
import { textInBase } from '../../workspace/git/base.js';
import { type Changes, type FileChange, isSameChange } from '../../workspace/draft.js';
import { keepsDeletedLines, withSide } from './conflicts.js';
import type { Harness } from './harness.js';

// The easiest repair of a colleague's failing commit is to take it out again. That is for a person to accept.

/** To take out markers that somebody has committed undoes nothing. */
const LEFT_MARKER = /^([<>|]{7,} .*|={7})\r?\n/gm;

/** The paths at which a draft takes back what other people have pushed. */
export function undoneOfOthers({ bar, base }: Harness, draft: Changes): string[] {
  const contentAt = (path: string, change: FileChange | undefined): Uint8Array => {
    const blob = change?.file?.blob ?? '';
    return change ? (draft.blobs.get(blob) ?? bar.blobs.get(blob) ?? Buffer.of()) : Buffer.from(textInBase(base, path));
  };
  const modeOf = (path: string, change: FileChange | undefined): string | undefined =>
    (change ? change.file : base.files.get(path))?.mode;
  return bar.accepted.flatMap((others, i) => {
    if (!others.isOthers) return [];
    // Where their draft conflicts with the target, the branch's own forms are compared.
    const { changes, beforeMerge = [], replaced = [] } = others;
    const before = byPath([...(bar.accepted[i - 1]?.changes ?? []), ...beforeMerge, ...replaced]);
    const [merged, theirs, now] = [byPath(changes), byPath([...changes, ...beforeMerge]), byPath(draft.files)];
    return [...new Set([...before.keys(), ...theirs.keys()])].filter((path) => {
      const [old, pushed, drafted] = [before.get(path), theirs.get(path), now.get(path)];
      if (isSame(old, pushed) || isSame(pushed, drafted)) return false;
      const isModeBack = modeOf(path, old) !== modeOf(path, pushed) && modeOf(path, old) === modeOf(path, drafted);
      return (
        isSame(old, drafted) ||
        isModeBack ||
        keepsDeletedLines(contentAt(path, merged.get(path)), contentAt(path, drafted)) ||
        undoesAnEdit(contentAt(path, old), contentAt(path, pushed), contentAt(path, drafted))
      );
    });
  });
}

function undoesAnEdit(before: Uint8Array, after: Uint8Array, now: Uint8Array): boolean {
  // The last result may conflict with a target that they have merged since.
  const textOf = (content: Uint8Array): string =>
    (withSide(content, 'incoming') ?? Buffer.from(content)).toString().replace(LEFT_MARKER, '');
  return undoesLines(textOf(before), textOf(after), textOf(now));
}

function byPath(changes: FileChange[] = []): Map<string, FileChange> {
  return new Map(changes.map((change) => [change.path, change]));
}

/** No change stands for the base's file. */
function isSame(a: FileChange | undefined, b: FileChange | undefined): boolean {
  return a && b ? isSameChange(a, b) : a === b;
}

/**
 * Whether `now` lacks a line that `after` has added, or has again what it has removed or moved. An added line has to
 * stay as it is, and beside one of its neighbours: an edit of it cannot be told from taking it back.
 */
export function undoesLines(before: string, after: string, now: string): boolean {
  const [old, pushed, drafted] = [linesOf(before), linesOf(after), linesOf(now)];
  const written = surplus(drafted, pushed).map((line) => line.trim());
  const removed = surplus(old, pushed).filter(hasWords);
  if (removed.some((line) => written.some((one) => one.startsWith(line.trim())))) return true;

  const added = new Set(surplus(pushed, old).filter(hasWords));
  if (surplus(pushed, drafted).some((line) => added.has(line))) return true;

  if (wrappedIn(pushed, drafted).some((line) => added.has(line))) return true;

  const [pairs, pairsNow] = [pairsOf(pushed), new Set(pairsOf(drafted))];
  const isMoved = (i: number): boolean => !pairs.slice(i, i + 2).some((pair) => pairsNow.has(pair));
  if (pushed.some((line, i) => added.has(line) && isMoved(i))) return true;
  const pairsThen = new Set(pairs);
  return pairsOf(old).some((pair) => !pairsThen.has(pair) && pairsNow.has(pair));
}

/** The lines that stay as they are, inside a comment, a string or a block that the draft has opened above them. */
function wrappedIn(pushed: string[], drafted: string[]): string[] {
  let written = '';
  return diffArrays(pushed, drafted).flatMap(({ added, removed, value }) => {
    if (added) written += `${value.join('\n')}\n`;
    return !added && !removed && isLeftOpen(written) ? value : [];
  });
}

const BLOCKS: [opens: RegExp, closes: RegExp][] = [
  [/[{([]/g, /[})\]]/g],
  [/(?<![\w*'"])\/\*/g, /\*\//g],
  [/<!--/g, /-->/g],
  [/^[^\S\r\n\u2028\u2029]*#\s*if/gm, /^[^\S\r\n\u2028\u2029]*#\s*endif/gm],
  [
    /^(=begin|[^\S\r\n\u2028\u2029]*(if|unless|while)\b(?!.*[:;{},]$))/gm,
    /^[^\S\r\n\u2028\u2029]*(=end|end|fi|done)\b/gm,
  ],
];
const LONG_STRINGS = [/"""/g, /'''/g, /`/g];

function isLeftOpen(text: string): boolean {
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  return BLOCKS.some(([opens, closes]) => count(opens) > count(closes)) || LONG_STRINGS.some((mark) => count(mark) % 2);
}

function hasWords(line: string): boolean {
  return /[\p{L}\p{N}]/u.test(line);
}

/** Each line with the one before it, and then the last with the file's end. */
function pairsOf(lines: string[]): string[] {
  return [...lines, ''].map((line, i) => `${lines[i - 1] ?? ''}\n${line}`);
}

/** A list's last entry gains a comma when another follows it. */
function linesOf(text: string): string[] {
  return text
    .split('\n')
    .map((line) => line.trimEnd().replace(/,$/, ''))
    .filter(Boolean);
}
