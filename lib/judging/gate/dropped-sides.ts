import { isDeepStrictEqual } from 'node:util';
import { type Side, textOf } from './conflicts.js';

// Tells whether a repair has kept what each side of a conflict did. It may reformat lines, and join two edits of one line.

type Hunk = Record<Side | 'ancestor', string>;
type Counts = Map<string, number>;

/** A text, by how often it has each token and each line. A line is its tokens alone. */
interface Counted {
  tokens: Counts;
  lines: Counts;
}

/** One conflict as one of its sides sees it, and the whole file with that side, with the other, and as it is now. */
type View = Record<'before' | 'own' | 'other' | 'withOwn' | 'withOther' | 'now', Counted>;

const OTHER: Record<Side, Side> = { target: 'incoming', incoming: 'target' };
/** Words and operators, without what a formatter adds or takes away. */
const TOKEN = /[\w\x80-\xff]+|[<>=!&|+*/%^~?#-]+|\(\)/g;
/** Each such line is compared with all that may hold it. Past this many, it counts as dropped. */
const MAX_COMPARED = 100;
const WORD = /^[\w\x80-\xff]/;
const COMMENT = /^(\/[/*]|#|--|<!--|\*)/;

/** The sides of which some conflict has lost what they added, or has again what they removed. */
export function droppedSides(merged: Uint8Array, resolved: Uint8Array): Side[] {
  const { hunks, around } = conflictsIn(textOf(merged));
  const wholeWith = (side: Side): Counted => counted([around, ...hunks.map((hunk) => hunk[side])].join('\n'));
  const whole = { target: wholeWith('target'), incoming: wholeWith('incoming') };
  const text = textOf(resolved);
  const [now, pairsNow] = [counted(text), new Set(pairsOf(text))];
  const written = [...now.lines.keys()].filter(
    (line) => !whole.target.lines.has(line) && !whole.incoming.lines.has(line),
  );
  const tokensIn = (lines: string[]): string[] => lines.flatMap((line) => line.split(' '));
  // To comment a line out is to drop it.
  const [inAny, inCode] = [tokensIn(written), tokensIn(written.filter((line) => !COMMENT.test(line)))];
  let searches = 0;
  const isWritten = (tokens: string[], line: string): boolean =>
    ++searches <= MAX_COMPARED && isSubsequence(tokens, COMMENT.test(line) ? inAny : inCode);

  const isDropped = (side: Side, hunk: Hunk): boolean => {
    const [before, own, other] = [counted(hunk.ancestor), counted(hunk[side]), counted(hunk[OTHER[side]])];
    // It has only moved or reformatted lines.
    if (isDeepStrictEqual(before.tokens, own.tokens) && isThere(hunk[OTHER[side]], pairsNow))
      return !isThere(hunk[side], pairsNow);
    const view = { before, own, other, withOwn: whole[side], withOther: whole[OTHER[side]], now };
    return lacksAddedLine(view, isWritten) || hasRemovedAgain(view);
  };
  return Object.values(OTHER).filter((side) => hunks.some((hunk) => isDropped(side, hunk)));
}

/** An added line is there as it was, within a line of the other side, or in lines that the repair has written. */
function lacksAddedLine(view: View, isWritten: (tokens: string[], line: string) => boolean): boolean {
  const { before, other, now } = view;
  const ofOther =
    other.lines.size > MAX_COMPARED
      ? []
      : [...other.lines.keys()].filter((line) => !before.lines.has(line) && now.lines.has(line));
  // The other side may have renamed it.
  const mayGo = (token: string): boolean => before.tokens.has(token) && !other.tokens.has(token);
  return changedBy(view, 'lines', 1).some((line) => {
    const tokens = line.split(' ').filter((token) => !mayGo(token));
    if (isKept(view, 'lines', 1, line) || (tokens.length > 0 && isWritten(tokens, line))) return false;
    return !ofOther.some(
      (one) => COMMENT.test(one) === COMMENT.test(line) && isSubsequence(line.split(' '), one.split(' ')),
    );
  });
}

function hasRemovedAgain(view: View): boolean {
  const isBack =
    (unit: keyof Counted) =>
    (one: string): boolean =>
      !isKept(view, unit, -1, one);
  if (changedBy(view, 'lines', -1).some(isBack('lines'))) return true;
  const removed = changedBy(view, 'tokens', -1);
  // A word that the file no longer had is the surest sign, since a repair may well use any other once more.
  const telling = removed.filter((token) => WORD.test(token) && !view.withOwn.tokens.has(token));
  return telling.length > 0
    ? telling.some(isBack('tokens'))
    : removed.filter(isBack('tokens')).length > removed.length / 2;
}

/** What this side alone has added (1) or removed (-1). */
function changedBy({ before, own, other, withOwn, withOther }: View, unit: keyof Counted, direction: 1 | -1): string[] {
  const steps = [
    [before, own],
    [other, own],
    [withOther, withOwn],
  ] as const;
  const candidates = [...(direction === 1 ? own : before)[unit].keys()];
  return candidates.filter((one) => steps.every(([from, to]) => change(one, from[unit], to[unit]) === direction));
}

function isKept({ withOther, now }: View, unit: keyof Counted, direction: 1 | -1, one: string): boolean {
  return change(one, withOther[unit], now[unit]) === direction;
}

function change(one: string, from: Counts, to: Counts): number {
  return Math.sign((to.get(one) ?? 0) - (from.get(one) ?? 0));
}

function counted(text: string): Counted {
  const lines = text.split('\n').map((line): string[] => line.match(TOKEN) ?? []);
  return { tokens: countsOf(lines.flat()), lines: countsOf(lines.map((tokens) => tokens.join(' ')).filter(Boolean)) };
}

function countsOf(pieces: string[]): Counts {
  const counts: Counts = new Map();
  for (const piece of pieces) counts.set(piece, (counts.get(piece) ?? 0) + 1);
  return counts;
}

function isSubsequence(part: string[], whole: string[]): boolean {
  return whole.reduce((found, token) => found + Number(token === part[found]), 0) === part.length;
}

/** Each line, and each together with the next. */
function pairsOf(text: string): string[] {
  const lines = text.match(/^.*\S/gm) ?? [];
  return [...lines, ...lines.slice(1).map((line, i) => `${lines[i]}\n${line}`)];
}

function isThere(text: string, pairs: Set<string>): boolean {
  return pairsOf(text).every((pair) => pairs.has(pair));
}

/** A file's own line of equals signs, as under a heading, ends no part unless it has just the markers' length. */
function conflictsIn(text: string): { hunks: Hunk[]; around: string } {
  const hasAncestors = /^\|{3,} /m.test(text);
  const hunks: Hunk[] = [];
  let around = '';
  let open: { hunk: Hunk; part: keyof Hunk; width: number } | null = null;
  for (const line of text.split(/(?<=\n)/)) {
    const isMarker = (sign: string): boolean => line.trimEnd().split(' ', 1)[0] === sign.repeat(open?.width ?? 0);
    if (!open) {
      const width = /^<{3,}(?= [\da-f]{40})/.exec(line)?.[0].length;
      if (width) open = { hunk: { target: '', ancestor: '', incoming: '' }, part: 'target', width };
      else around += line;
    } else if (open.part === 'target' && isMarker('|')) open.part = 'ancestor';
    else if (open.part === (hasAncestors ? 'ancestor' : 'target') && isMarker('=')) open.part = 'incoming';
    else if (open.part === 'incoming' && isMarker('>')) {
      hunks.push(open.hunk);
      open = null;
    } else open.hunk[open.part] += line;
  }
  return { hunks, around };
}
