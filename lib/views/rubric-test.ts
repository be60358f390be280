import type { Judge } from '../../workflows/loop/state.js';
import { plural } from '../common/text.js';
import type { Place } from '../judging/verdicts/place.js';

export type Result = 'pass' | 'fail';

export type TrialFinding = Place & { text: string };

/** One judging of one case. An error is never a result. */
export type Trial =
  { result: Result; findings: TrialFinding[]; failedBy?: Judge; isBaseRed?: boolean } | { result: null; error: string };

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
  /** Those that the case names. `finding` is the one that reports it, or null if any repeat overlooked it. */
  defects: { name: string; finding: string | null }[];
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
  /** Defects that the judged cases name, and that no finding reports. */
  overlooked: number;
  /** Cases with no `got`. */
  unjudged: number;
  rates: Record<'missed' | 'refused' | 'flipped' | 'overlooked', Rate>;
}

export interface RubricTest extends Tally {
  /** Of all that these results rest on, in earlier runs too. Null when the cost of any call is not known. */
  costUsd: number | null;
  /** Of the same calls. `input` includes what the prompt cache served. */
  tokens: { input: number; output: number };
  /** Where the cases came from. */
  source: 'file' | 'starter' | 'ledger';
  /** Whether past drafts were judged under an edit that has not been approved. */
  isEdit: boolean;
  /** Why it stopped early: the budget, or a provider's limit. */
  stopped: string | null;
  warnings: string[];
}

export function headlineOf({ cases, missed, refused, unjudged, source, isEdit }: RubricTest): string {
  const judged = cases.length - unjudged;
  const wrong = missed + refused;
  const subject = isEdit ? 'This edit' : 'Judging again';
  if (judged === 0)
    return `Nothing is known: none of ${plural(unjudged, source === 'ledger' ? 'draft' : 'case')} was judged.`;
  const found =
    source === 'ledger'
      ? `${subject} changes ${wrong} of ${plural(judged, 'past result')}`
      : `${judged - wrong} of ${plural(judged, 'case')} got the expected result`;
  return unjudged === 0 ? `${found}.` : `${found}, and ${unjudged} more ${unjudged === 1 ? 'was' : 'were'} not judged.`;
}

type Words = Record<'missed' | 'refused', { title: string; rate: string; among: string }>;

/** What to call the cases that got another result than was expected. */
export function changeWords({ source, isEdit }: RubricTest): Words {
  if (source !== 'ledger')
    return {
      missed: { title: 'Missed', rate: 'Missed', among: 'that should fail' },
      refused: { title: 'Refused', rate: 'Refused', among: 'that should pass' },
    };
  const [failed, passed] = isEdit
    ? [
        'Fail under the approved version, and pass with this edit',
        'Pass under the approved version, and fail with this edit',
      ]
    : ['Failed then, and pass now', 'Passed then, and fail now'];
  return {
    missed: { title: failed, rate: 'Now pass', among: 'that failed' },
    refused: { title: passed, rate: 'Now fail', among: 'that passed' },
  };
}
