import { diffLines } from 'diff';
import { textInBase } from '../../workspace/git/base.js';
import { type Changes, type FileChange, isSameChange } from '../../workspace/draft.js';
import { dropsIncomingSide, withSide } from './conflicts.js';
import type { Harness } from './harness.js';

// The easiest repair of a colleague's failing commit is to take it out again. That is for a person to accept.

/** Past this many changed lines, a change is taken as one hunk. */
const MAX_EDITS = 2000;
const WORD = /[\p{L}\p{N}_]+/gu;
const LABEL = '0'.repeat(40);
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
    const [theirs, now] = [byPath([...changes, ...beforeMerge]), byPath(draft.files)];
    return [...new Set([...before.keys(), ...theirs.keys()])].filter((path) => {
      const [old, pushed, drafted] = [before.get(path), theirs.get(path), now.get(path)];
      if (isSame(old, pushed) || isSame(pushed, drafted)) return false;
      const isModeBack = modeOf(path, old) !== modeOf(path, pushed) && modeOf(path, old) === modeOf(path, drafted);
      return (
        isSame(old, drafted) ||
        isModeBack ||
        undoesAnEdit(contentAt(path, old), contentAt(path, pushed), contentAt(path, drafted))
      );
    });
  });
}

function undoesAnEdit(before: Uint8Array, after: Uint8Array, now: Uint8Array): boolean {
  // The last result may conflict with a target that they have merged since.
  const textOf = (content: Uint8Array): string =>
    (withSide(content, 'incoming') ?? Buffer.from(content)).toString().replace(LEFT_MARKER, '');
  return undoesAHunk(textOf(before), textOf(after), textOf(now));
}

function byPath(changes: FileChange[] = []): Map<string, FileChange> {
  return new Map(changes.map((change) => [change.path, change]));
}

/** No change stands for the base's file. */
function isSame(a: FileChange | undefined, b: FileChange | undefined): boolean {
  return a && b ? isSameChange(a, b) : a === b;
}

/** Whether `now` lacks a line or a hunk that `after` has added, or has again what it has removed or moved. */
export function undoesAHunk(before: string, after: string, now: string): boolean {
  const [kept, present] = [new Set(linesOf(after)), new Set(linesOf(now))];
  if (linesOf(before).some((line) => /\w/.test(line) && !kept.has(line) && present.has(line))) return true;

  // A repair may reshape a line, so it is gone only with all the words that it had brought.
  const [oldWords, words] = [new Set(before.match(WORD)), new Set(now.match(WORD))];
  const isGone = (line: string): boolean => {
    const own = (line.match(WORD) ?? []).filter((word) => !oldWords.has(word));
    return own.length > 0 && !own.some((word) => words.has(word));
  };
  if ([...kept].some(isGone)) return true;

  const [wereNeighbours, areNeighbours] = [pairsOf(after), pairsOf(now)];
  if ([...pairsOf(before)].some((pair) => !wereNeighbours.has(pair) && areNeighbours.has(pair))) return true;

  const parts = diffLines(`${before}\n`, `${after}\n`, { maxEditLength: MAX_EDITS }) ?? [
    { value: `${before}\n`, removed: true, added: false },
    { value: `${after}\n`, removed: false, added: true },
  ];
  const asConflicts = parts.map(({ value, added, removed }, i) => {
    if (added)
      return `<<<<<<< ${LABEL}\n${parts[i - 1]?.removed ? parts[i - 1]?.value : ''}=======\n${value}>>>>>>> ${LABEL}\n`;
    return removed ? '' : value;
  });
  return dropsIncomingSide(Buffer.from(asConflicts.join('')), Buffer.from(now));
}

function pairsOf(text: string): Set<string> {
  return new Set(linesOf(text).flatMap((line, i, all) => (i > 0 ? `${all[i - 1]}\n${line}` : [])));
}

function linesOf(text: string): string[] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}
