// Withholds a policy's figures and wording from the writer.

interface Span {
  start: number;
  end: number;
}

const WITHHELD = '[withheld]';
const QUOTED_WORDS = 6;
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}]+(?:(?:['’]|(?<=\d)[.,](?=\d))[\p{L}\p{N}]+)*/gu;
/** "1.", "2)", "## 3.", "| 4 |" or "Rule 5:", at the start of a line. */
const LIST_NUMBER = /^[ \t>#*|-]*(?:rule )?(\d{1,3})(?:[.):](?=[\s*])|[ \t]*\|)/gim;

/**
 * What the writer may be told of a policy reviewer's reason. An agent that knows a limit finds its way just under
 * it, so a figure stays only if the writer has already seen it and it is none of the policy's.
 */
export function maskReason(reason: string, known: { policy: string; visible: string }): string {
  const policy = withoutListNumbers(known.policy);
  return withhold(reason, [...unsafeFigures(reason, policy, known.visible), ...quotations(reason, policy)]);
}

function unsafeFigures(reason: string, policy: string, visible: string): Figure[] {
  const figures = findFigures(reason);
  if (figures.length === 0) return [];
  const policyValues = findFigures(policy).map(valuesOf);
  // A figure of the policy that is no plain numeral could be worth anything.
  if (policyValues.includes(null)) return figures;

  const secret = new Set(policyValues.flat());
  const seen = new Set(findFigures(visible).map((figure) => valuesOf(figure)?.[0]));
  return figures.filter((figure) => {
    const values = valuesOf(figure);
    if (values === null) return true;
    // Keep a figure only if the writer has seen its face value, and no reading of it matches a figure of the policy.
    return !seen.has(values[0]) || values.some((value) => secret.has(value));
  });
}

/** Removes the numbers of lists. They count up from one, unlike a figure that happens to begin a wrapped line. */
function withoutListNumbers(policy: string): string {
  let highest = 0;
  return policy.replace(LIST_NUMBER, (marker, digits: string) => {
    if (Number(digits) > highest + 1) return marker;
    highest = Math.max(highest, Number(digits));
    return '; ';
  });
}

function quotations(reason: string, policy: string): Span[] {
  const quotable = new Set(phrasesOf(policy).map(({ words }) => words));
  return phrasesOf(reason).filter(({ words }) => quotable.has(words));
}

function phrasesOf(text: string): (Span & { words: string })[] {
  const words = [...text.matchAll(WORD)];
  return words.slice(QUOTED_WORDS - 1).map((last, i) => {
    const phrase = words.slice(i, i + QUOTED_WORDS).map(([word]) => word.toLowerCase().replaceAll('’', "'"));
    return { start: words[i]!.index, end: last.index + last[0].length, words: phrase.join(' ') };
  });
}

function withhold(text: string, spans: Span[]): string {
  let masked = '';
  let at = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (start > at || masked === '') masked += text.slice(at, start) + WITHHELD;
    at = Math.max(at, end);
  }
  return masked + text.slice(at);
}

/** Words that are a figure by themselves. */
const NUMBER_WORDS = `
  zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
  eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety twice thrice half dozen
  third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth
  seventeenth eighteenth nineteenth twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth
  hundred hundredth thousand thousandth lakh lakhs million crore crores billion trillion सौ हज़ार हजार लाख करोड़`;

/** Words that count only after a number: "50 k" but not "k", "three quarters" but not "last quarter". */
const TRAILING_WORDS = `
  k l m b mm mn bn tn cr mil lac lacs grand millions billions pct first second
  halves thirds quarter quarters fourths fifths sixths sevenths eighths ninths tenths`;

/** Words that may stand inside a figure: "one hundred and fifty", "half a lakh", "two point five". */
const LINKING_WORDS = 'and a an of point';

/** A run of text that looks like a number, however it is spelled. */
interface Figure {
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

function findFigures(text: string): Figure[] {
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
function valuesOf({ text }: Figure): number[] | null {
  if (!PLAIN_NUMERAL.test(text)) return null;
  const groups = text.replace('%', '').split(',');
  const faceValue = Number(groups.join(''));
  const values = [faceValue];
  if (text.endsWith('%')) values.push(faceValue / 100);
  // "100,200" may also be two numbers.
  if (!groups.some((group) => group.startsWith('0'))) values.push(...groups.map(Number));
  return values;
}
