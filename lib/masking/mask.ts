import { type Figure, findFigures, valuesOf } from './figures.js';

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
