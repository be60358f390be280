import { type Side, textOf } from './conflicts.js';

// Tells whether a repair has kept what each side of a conflict did. It may reshape both, so lines are not compared.

type Hunk = Record<Side | 'ancestor', string>;
type Counts = Map<string, number>;

const OTHER: Record<Side, Side> = { target: 'incoming', incoming: 'target' };
/** Words and operators, without what a formatter adds or takes away. */
const TOKEN = /[\w\x80-\xff]+|[<>=!&|+*/%^~?-]+/g;
const WORD = /^[\w\x80-\xff]/;

/** The sides of which some conflict has lost what they added, or has again what they removed. */
export function droppedSides(merged: Uint8Array, resolved: Uint8Array): Side[] {
  const { hunks, around } = conflictsIn(textOf(merged));
  const wholeWith = (side: Side): Counts => tokensOf([around, ...hunks.map((hunk) => hunk[side])].join('\n'));
  const whole = { target: wholeWith('target'), incoming: wholeWith('incoming') };
  const text = textOf(resolved);
  const [now, pairsNow] = [tokensOf(text), new Set(pairsOf(text))];

  const isDropped = (side: Side, hunk: Hunk): boolean => {
    const [before, own, other] = [tokensOf(hunk.ancestor), tokensOf(hunk[side]), tokensOf(hunk[OTHER[side]])];
    const [withOwn, withOther] = [whole[side], whole[OTHER[side]]];
    const tokens = [...new Set([...before.keys(), ...own.keys()])];
    const changed = tokens.filter((token) => change(token, before, own) !== 0);
    // It has only moved or reformatted lines.
    if (changed.length === 0) return isThere(hunk[OTHER[side]], pairsNow) && !isThere(hunk[side], pairsNow);

    return [1, -1].some((direction) => {
      const its = changed.filter(
        (token) =>
          [change(token, before, own), change(token, other, own), change(token, withOther, withOwn)].every(
            (one) => one === direction,
          ) &&
          // The other side has renamed it, or the like.
          !(direction === 1 && before.has(token) && !other.has(token)),
      );
      // A word that only one side's file has is the surest sign, since a repair may use any other once more.
      const telling = its.filter((token) => WORD.test(token) && !(withOwn.has(token) && withOther.has(token)));
      const signs = telling.length > 0 ? telling : its;
      return signs.filter((token) => change(token, withOther, now) === direction).length < signs.length / 2;
    });
  };
  return Object.values(OTHER).filter((side) => hunks.some((hunk) => isDropped(side, hunk)));
}

/** 1 where a token has become more frequent, and -1 where less. */
function change(token: string, from: Counts, to: Counts): number {
  return Math.sign((to.get(token) ?? 0) - (from.get(token) ?? 0));
}

function tokensOf(text: string): Counts {
  const counts: Counts = new Map();
  for (const token of text.match(TOKEN) ?? []) counts.set(token, (counts.get(token) ?? 0) + 1);
  return counts;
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
