import { isDeepStrictEqual } from 'node:util';
import { type Side, textOf } from './conflicts.js';

// Tells whether a repair has kept what each side of a conflict did. It may reformat lines, and join two edits of one line.

type Hunk = Record<Side | 'ancestor', string>;
type Counts = Map<string, number>;
type Unit = 'tokens' | 'lines';

/** A text, by how often it has each token and each line. A line is its tokens alone. */
type Counted = Record<Unit, Counts>;

/** A conflict as one of its sides sees it. */
interface View extends Record<'before' | 'own' | 'other', Counted> {
  /** Lines that both sides have added, each within a block of its own, as two tests may end in the same assertion. */
  inOwnBlock: Set<string>;
}

const OTHER: Record<Side, Side> = { target: 'incoming', incoming: 'target' };
/** Words and operators, without what a formatter adds or takes away. */
const TOKEN = /[\w\x80-\xff]+|[<>=!&|+*/%^~?#-]+|\(\)/g;
const COMMENT = /(^| )(\/[/*]|#|<!--).*|^(--|\*).*/;
/** Indented lines and decorators. */
const IN_BLOCK = /^([ \t]+\S|@|#\[).*/gm;
/** A line that is not there as it was takes a search of the file. Past this many, it counts as dropped. */
const MAX_SEARCHES = 200;

/** The sides of which some conflict has lost what they added, or has again what they removed. */
export function droppedSides(merged: Uint8Array, resolved: Uint8Array): Side[] {
  const { hunks, around } = conflictsIn(textOf(merged));
  const wholeWith = (side: Side): Counted => counted([around, ...hunks.map((hunk) => hunk[side])].join('\n'));
  const whole = { target: wholeWith('target'), incoming: wholeWith('incoming') };
  const text = textOf(resolved);
  const [now, pairsNow] = [counted(text), new Set(pairsOf(text))];
  const isNew = (line: string): boolean => !whole.target.lines.has(line) && !whole.incoming.lines.has(line);

  const isDropped = (side: Side): boolean => {
    const views = hunks.map((hunk) => viewOf(hunk, side));
    /** How often the repair has each, beyond the file with the other side alone. */
    const gained = (unit: Unit, one: string): number => difference(one, now[unit], whole[OTHER[side]][unit]);
    const due = { lines: dueIn(views, 'lines'), tokens: dueIn(views, 'tokens') };
    const isBack = (unit: Unit): boolean =>
      [...due[unit]].some(([one, count]) => count < 0 && gained(unit, one) > count);
    const lacking = views.flatMap((view) =>
      [...view.own.lines.keys()]
        .filter((line) => shareOf(view, 'lines', line) > 0 && gained('lines', line) < (due.lines.get(line) ?? 0))
        .map((line) => ({ view, line })),
    );
    // A side that has only moved or reformatted lines is lost where the other's stand as they were.
    const isPassedOver = (hunk: Hunk): boolean =>
      isDeepStrictEqual(counted(hunk.ancestor).tokens, counted(hunk[side]).tokens) &&
      isThere(hunk[OTHER[side]], pairsNow) &&
      !isThere(hunk[side], pairsNow);
    if (isBack('lines') || isBack('tokens') || hunks.some(isPassedOver) || lacking.length > MAX_SEARCHES) return true;
    return !lacking.every(({ view, line }) => isReshaped(line, view, [...now.lines.keys()], isNew));
  };
  return Object.values(OTHER).filter(isDropped);
}

function viewOf(hunk: Hunk, side: Side): View {
  const [before, own, other] = [counted(hunk.ancestor), counted(hunk[side]), counted(hunk[OTHER[side]])];
  const addsMore = (one: Counted, than: Counted): boolean =>
    [...one.lines.keys()].some((line) => !than.lines.has(line) && !before.lines.has(line));
  const nested = addsMore(own, other) && addsMore(other, own) ? (hunk[side].match(IN_BLOCK) ?? []) : [];
  return { before, own, other, inOwnBlock: new Set(counted(nested.join('\n')).lines.keys()) };
}

/** How often a side has added something or, below 0, removed it. What both sides did alike is needed only once. */
function shareOf({ before, own, other, inOwnBlock }: View, unit: Unit, one: string): number {
  const [its, theirs] = [difference(one, own[unit], before[unit]), difference(one, other[unit], before[unit])];
  if (its * theirs <= 0 || (its > 0 && unit === 'lines' && inOwnBlock.has(one))) return its;
  return Math.sign(its) * Math.max(0, Math.abs(its) - Math.abs(theirs));
}

/** Of all conflicts together, since a side may have moved a line from one to another. */
function dueIn(views: View[], unit: Unit): Counts {
  const due: Counts = new Map();
  for (const view of views)
    for (const one of new Set([...view.before[unit].keys(), ...view.own[unit].keys()]))
      due.set(one, (due.get(one) ?? 0) + shareOf(view, unit, one));
  return due;
}

/** Whether an added line is within those that the repair has written or, where both edited one line, the other side's. */
function isReshaped(
  line: string,
  { before, own, other }: View,
  lines: string[],
  isNew: (line: string) => boolean,
): boolean {
  const isWithin = (tokens: string[], places: string[]): boolean => {
    // To comment a line out is to drop it.
    const code = COMMENT.test(line) ? places : places.map((one) => one.replace(COMMENT, ''));
    return tokens.length > 0 && isSubsequence(tokens, code.join(' ').split(' '));
  };
  const all = line.split(' ');
  const notRenamed = all.filter((token) => other.tokens.has(token) || !before.tokens.has(token));
  const isShared = [...before.lines.keys()].some((one) => !own.lines.has(one) && !other.lines.has(one));
  const isOthers = (one: string): boolean => isShared && other.lines.has(one) && !own.lines.has(one);
  return (
    isWithin(notRenamed, lines.filter(isNew)) ||
    isWithin(
      all,
      lines.filter((one) => isNew(one) || isOthers(one)),
    )
  );
}

function difference(one: string, counts: Counts, from: Counts): number {
  return (counts.get(one) ?? 0) - (from.get(one) ?? 0);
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
