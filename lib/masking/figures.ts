import { LINKING_WORDS, NUMBER_WORDS, TRAILING_WORDS } from './number-words.js';

/** A run of text that looks like a number, however it is spelled. */
export interface Figure {
  start: number;
  end: number;
  text: string;
}

const either = (...patterns: string[]): string => `(?:${patterns.join('|')})`;

/** Only the scripts of our number words count as letters, because Chinese has no spaces between words. */
const LETTER = /(?!\p{N})[\p{sc=Latin}\p{sc=Devanagari}]/u.source;
const wordOf = (list: string): string => `(?<!${LETTER})${either(...list.trim().split(/\s+/))}(?!${LETTER})`;

const DIGITS = /\p{N}+/u.source;
/** The point of ".25", but not that of "Rs.25". */
const LEADING_POINT = /(?<![\p{L}\p{Nd}.])\./u.source;
/** What stands between the digits of `50,000`, `1/4`, `5e4` or `50, 000`. */
const MARK = either(/[.,'’_٫٬．，\p{Cf}/⁄]/u.source, 'e[+-]?', /,\s(?=\p{Nd}{3})/u.source);
const NUMERAL = `(?:${LEADING_POINT})?${DIGITS}(?:${MARK}${DIGITS})*`;

const GAP = either('[-‐‑]', /\s*/.source);
const PERCENT = either('[%％٪]', wordOf(/per\s?cent/.source));
const ARTICLE = wordOf('a an') + GAP;
const LINKS = `(?:${wordOf(LINKING_WORDS)}${GAP}){0,2}`;
const NUMBER_WORD = either(wordOf(NUMBER_WORDS), '[〇零一二两三四五六七八九十百千万萬亿億]');

const FIRST_PART = either(NUMERAL, NUMBER_WORD, ARTICLE + NUMBER_WORD, ARTICLE + wordOf('quarter'));
const NEXT_PART = either(NUMERAL, PERCENT, LINKS + NUMBER_WORD, LINKS + wordOf(TRAILING_WORDS));
/** Bounded, or a draft with megabytes of numbers in a row would overflow the stack. */
const FIGURE = new RegExp(`${FIRST_PART}(?:${GAP}${NEXT_PART}){0,100}`, 'giu');

/** `62000`, `62,000`, `1,00,000`, `19.99` or `25%`. Not `50.000`, which much of the world reads as 50,000. */
const PLAIN_NUMERAL = /^(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d{1,2})?%?$/;

export function findFigures(text: string): Figure[] {
  const runs = [...text.matchAll(FIGURE)];
  const figures = runs.map((run) => ({ start: run.index, end: run.index + run[0].length, text: run[0] }));
  return figures.filter((figure) => !isIdiom(figure, text));
}

/** "No one", "one another" and "a third party" count nothing. */
function isIdiom({ start, end, text }: Figure, whole: string): boolean {
  const before = whole.slice(Math.max(0, start - 10), start);
  const after = whole.slice(end, end + 10);
  if (/^(a )?third$/i.test(text)) return /^[ -]part(y|ies)\b/i.test(after);
  if (!/^one$/i.test(text)) return false;
  return /\b(no|the|this|that|which|any|each|every)[ -]$/i.test(before) || /^ another\b/i.test(after);
}

/** What a plain numeral may be worth, its face value first. Null for any other spelling. */
export function valuesOf({ text }: Figure): number[] | null {
  if (!PLAIN_NUMERAL.test(text)) return null;
  const groups = text.replace('%', '').split(',');
  const faceValue = Number(groups.join(''));
  const values = [faceValue];
  if (text.endsWith('%')) values.push(faceValue / 100);
  // "100,200" may also be two numbers.
  if (!groups.some((group) => group.startsWith('0'))) values.push(...groups.map(Number));
  return values;
}
