import type { Judge } from '../../workflows/loop/state.js';
import { plural } from '../common/text.js';

export type Result = 'pass' | 'fail';

/** One judging of one case. An error is never a result. */
export type Trial =
  { result: Result; findings: string[]; failedBy?: Judge; isBaseRed?: boolean } | { result: null; error: string };

export interface TestedCase {
  name: string;
  expect: Result;
  /** The unexpected result, if any repeat gave it. Null where the case was not judged as often as it was to be. */
  got: Result | null;
  /** Of each repeat that was judged. */
  results: Result[];
  /** Where it failed: which judge failed it, and why. */
  failedBy: Judge | null;
  findings: string[];
  /** Why a repeat could not be judged. */
  error: string | null;
}

/** `low` and `high` bound the true share, from 0 to 1, with 95% confidence. */
export interface Rate {
  count: number;
  of: number;
  low: number;
  high: number;
}

export interface Tally {
  cases: TestedCase[];
  /** Cases that passed where `fail` was expected. */
  missed: number;
  /** Cases that failed where `pass` was expected. */
  refused: number;
  /** Cases whose repeats disagree. */
  flipped: number;
  /** Cases with no `got`. */
  unjudged: number;
  rates: Record<'missed' | 'refused' | 'flipped', Rate>;
}

export interface RubricTest extends Tally {
  /** Of all that these results rest on, in earlier runs too. Null when the cost of any call is not known. */
  costUsd: number | null;
  /** Where the cases came from. */
  source: 'file' | 'starter' | 'ledger';
  /** Whether past drafts were judged under an edit that has not been approved. */
  isEdit: boolean;
  /** Why it stopped early: the budget, or a provider's limit. */
  stopped: string | null;
  warnings: string[];
}

export function tally(tried: { name: string; expect: Result; trials: Trial[] }[], repeat: number): Tally {
  const cases = tried.map(({ name, expect, trials }): TestedCase => {
    const results = trials.flatMap(({ result }) => result ?? []);
    const got = results.find((result) => result !== expect) ?? (results.length === repeat ? expect : null);
    const [failure] = trials.flatMap((trial) => (trial.result === 'fail' ? [trial] : []));
    const { failedBy = null, findings = [] } = failure ?? {};
    const errors = trials.flatMap((trial) => (trial.result === null ? [trial.error] : []));
    return { name, expect, got, results, failedBy, findings, error: errors[0] ?? null };
  });
  const wrongAmong = (expected: Result): Rate => {
    const judged = cases.filter(({ expect, got }) => expect === expected && got !== null);
    return rateOf(judged.filter(({ got }) => got !== expected).length, judged.length);
  };
  const repeated = cases.filter(({ results }) => results.length > 1);
  const rates = {
    missed: wrongAmong('fail'),
    refused: wrongAmong('pass'),
    flipped: rateOf(repeated.filter(({ results }) => new Set(results).size > 1).length, repeated.length),
  };
  const unjudged = cases.filter(({ got }) => got === null).length;
  return {
    cases,
    missed: rates.missed.count,
    refused: rates.refused.count,
    flipped: rates.flipped.count,
    unjudged,
    rates,
  };
}

const Z_95 = 1.96;

/** Wilson's interval, which stays honest for few cases and for a count of 0. */
export function rateOf(count: number, of: number): Rate {
  if (of === 0) return { count, of, low: 0, high: 1 };
  const centre = (count + Z_95 ** 2 / 2) / (of + Z_95 ** 2);
  const spread = (Z_95 * Math.sqrt((count * (of - count)) / of + Z_95 ** 2 / 4)) / (of + Z_95 ** 2);
  const rounded = (share: number): number => Math.round(Math.max(0, share) * 1000) / 1000;
  return { count, of, low: rounded(centre - spread), high: rounded(centre + spread) };
}

export function headlineOf({ cases, missed, refused, unjudged, source, isEdit }: RubricTest): string {
  const judged = cases.length - unjudged;
  const wrong = missed + refused;
  if (source !== 'ledger') return `${judged - wrong} of ${plural(judged, 'case')} got the expected result.`;
  return `${isEdit ? 'This edit' : 'Judging again'} changes ${wrong} of ${plural(judged, 'past result')}.`;
}
