import { readFigures } from './figures.js';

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
  const secret = new Set(readFigures(policy).flatMap(({ values }) => values.map(rounded)));
  const candidates = readFigures(reason);
  // Only the likeliest reading vouches for a figure, while any reading condemns it.
  const seen = new Set(candidates.length > 0 ? readFigures(known.visible).map(({ values }) => rounded(values[0])) : []);
  const figures = candidates.filter(
    ({ values }) =>
      !Number.isFinite(values[0]) ||
      !seen.has(rounded(values[0])) ||
      values.some((value) => secret.has(rounded(value))),
  );
  return withhold(reason, [...figures, ...quotations(reason, policy)]);
}

/** Lists count up from one, which tells their numbers from a figure that a wrapped line happens to begin with. */
function withoutListNumbers(policy: string): string {
  let highest = 0;
  return policy.replace(LIST_NUMBER, (marker, digits: string) => {
    if (Number(digits) > highest + 1) return marker;
    highest = Math.max(highest, Number(digits));
    return '; ';
  });
}

/** 0.07 lakh and 7,000 must not differ by floating point. */
function rounded(value = NaN): number {
  return Number(value.toPrecision(15));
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
