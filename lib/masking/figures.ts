import { isAlsoUnit, needsNumberBefore, numberWord, type NumberWord } from './number-words.js';
import { NUMERAL, readNumeral } from './numerals.js';

/** A number in a text, however it is spelled. */
export interface Figure {
  start: number;
  end: number;
  /** What it may be worth, the likeliest first: 25% is 25 and also 0.25. NaN where it cannot be read. */
  values: number[];
}

interface Token {
  text: string;
  start: number;
  end: number;
  /** Whether only a space, a hyphen or nothing parts it from the token before. */
  joined: boolean;
  /** Set for digits. */
  values: number[] | null;
  word: NumberWord | undefined;
}

const TOKEN = new RegExp(
  `(${NUMERAL})|([\\p{No}\\p{Nl}])|per\\s?cent\\b|[%％٪]|\\p{sc=Han}|(?:(?!\\p{sc=Han})[\\p{L}\\p{M}])+`,
  'giu',
);
const PERCENT = /^(per\s?cent|pct|[%％٪])$/;
const ARTICLE = /^an?$/;

export function readFigures(text: string): Figure[] {
  const tokens = tokenize(text);
  const figures: Figure[] = [];
  for (let i = 0; i < tokens.length; i++) {
    if (!startsFigure(tokens, i)) continue;
    const run = [tokens[i]!];
    for (let more = continuation(tokens, i); more > 0; more = continuation(tokens, i)) {
      run.push(...tokens.slice(i + 1, i + 1 + more));
      i += more;
    }
    figures.push({ start: run[0]!.start, end: tokens[i]!.end, values: valuesOf(run) });
  }
  return figures;
}

function tokenize(text: string): Token[] {
  let lastEnd = 0;
  return Array.from(text.matchAll(TOKEN), ({ 0: written, 1: numeral, 2: symbol, index: start }) => {
    const joined = /^(?:[^\S\n]*\n?[^\S\n]*|[-‐‑])$/.test(text.slice(lastEnd, Math.min(start, lastEnd + 20)));
    lastEnd = start + written.length;
    // "½" and "²" have plain spellings.
    const values = (numeral ?? symbol) ? readNumeral(numeral ?? written.normalize('NFKC')) : null;
    const lower = written.toLowerCase();
    return { text: lower, start, end: lastEnd, joined, values, word: numberWord(lower) };
  });
}

function startsFigure(tokens: Token[], i: number): boolean {
  const { text, values, word, joined } = tokens[i]!;
  const before = joined ? (tokens[i - 1]?.text ?? '') : '';
  const next = tokens[i + 1]?.joined ? tokens[i + 1] : undefined;
  if (values) return true;
  if (text === 'third' && /^part(y|ies)$/.test(next?.text ?? '')) return false;
  if (ARTICLE.test(text)) {
    if (!next?.word || next.word.kind === 'count') return false;
    return next.text === 'quarter' || startsFigure(tokens, i + 1);
  }
  const isPronoun = /^(no|the|this|that|which|any|each|every)$/.test(before) || next?.text === 'another';
  if (text === 'one' && isPronoun && !next?.word) return false;
  return word !== undefined && !needsNumberBefore(text);
}

/** How many of the tokens after `i` carry its figure on. */
function continuation(tokens: Token[], i: number): number {
  const last = tokens[i]!;
  const following = tokens.slice(i + 1, i + 4);
  const cut = following.findIndex((token) => !token.joined);
  const ahead = cut === -1 ? following : following.slice(0, cut);
  const [next, second, third] = ahead;
  if (!next || PERCENT.test(last.text)) return 0;
  if (PERCENT.test(next.text) || next.word?.kind === 'scale' || next.word?.kind === 'part') return 1;

  const words = ahead.map((token) => token.text).join(' ');
  if (/^and a (half|quarter)$/.test(words)) return 3;
  if (next.text === 'point' && second?.word?.kind === 'count') return third?.word?.kind === 'count' ? 3 : 2;
  if (last.word?.kind === 'part') {
    const filler = /^(of a|of|a) /.exec(words)?.[1]?.split(' ').length ?? 0;
    return filler > 0 && ahead[filler]?.word?.kind === 'scale' ? filler + 1 : 0;
  }
  if (last.word?.kind === 'scale') {
    if (next.text === 'and') return second?.word?.kind === 'count' ? 2 : 0;
    return next.word?.kind === 'count' || (next.values && second?.word?.kind === 'scale') ? 1 : 0;
  }
  if (!next.word || last.values) return 0;
  const afterTens = last.word?.kind === 'count' && last.word.value >= 20;
  return (afterTens ? next.word.value < 10 : next.word.kind === 'ordinal' && next.word.value > 2) ? 1 : 0;
}

function valuesOf(run: Token[]): number[] {
  const last = run.at(-1)!;
  if (PERCENT.test(last.text)) return valuesOf(run.slice(0, -1)).flatMap((value) => [value, value / 100]);
  const values = (run[0]!.values ?? [0]).map((first) => evaluate(run, first));
  // "Between one hundred and two hundred" holds two figures.
  const and = run.findIndex((token, i) => token.text === 'and' && run[i + 1]?.text !== 'a');
  if (and > 0) values.push(...valuesOf(run.slice(0, and)), ...valuesOf(run.slice(and + 1)));
  if (isAlsoUnit(last.text)) values.push(...valuesOf(run.slice(0, -1)));
  if (last.word?.kind === 'ordinal') values.push(last.word.value);
  return values;
}

/** `first` is the reading to take where the run begins with digits. */
function evaluate(run: Token[], first: number): number {
  /** Groups that a scale has closed, largest first: 100,000 and 20,000 in "one lakh twenty thousand". */
  let closed: number[] = [];
  let open: number | null = null;
  let lastScale = 1;
  let decimalPlace = 0;
  for (const [i, { text, values, word }] of run.entries()) {
    const before = run[i - 1];
    if (values) open = (open ?? 0) + (i === 0 ? first : (values[0] ?? NaN));
    if (text === 'point') decimalPlace = 1;
    if (!word) continue;
    const isPart = word.kind === 'part' || (word.kind === 'ordinal' && before && (before.word?.value ?? 1) < 20);
    if (word.kind === 'scale') {
      const smaller = closed.filter((group) => group < word.value);
      const count = open === null && smaller.length === 0 ? 1 : sum(smaller) + (open ?? 0);
      closed = [...closed.filter((group) => group >= word.value), count * word.value];
      [open, lastScale, decimalPlace] = [null, word.value, 0];
    } else if (!isPart) {
      open = (open ?? 0) + word.value / 10 ** (decimalPlace && decimalPlace++);
    } else if (run[i - 2]?.text === 'and') {
      // "Two and a half" adds half of one, and "a lakh and a half" half of a lakh.
      open = open === null ? lastScale / word.value : open + 1 / word.value;
    } else {
      open = (open ?? 1) / word.value;
    }
  }
  return sum(closed) + (open ?? 0);
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
