import type { Dropped } from '../types/draft.js';
import type { Act, LoopSummary, Reason } from './loop.js';

const REASONS: Record<Reason, string> = {
  ship: 'the draft passed, and a person has to ship it',
  rubric: 'the rubric was edited, and no owner has decided',
  evidence: 'nothing failed, but the evidence could not settle an item',
  error: 'a step cannot go on',
  limit: "a provider's limit; it resumes by itself",
  cap: 'blocking findings still stand after the last round',
  stalled: 'the rounds have stopped making progress',
  'gave-up': 'the writer said that it cannot be done honestly',
  budget: 'the budget is spent',
  timeout: 'the wait ran out',
  terminated: 'its workflow was terminated',
};

/** As in `waiting (ship): the draft passed, and a person has to ship it`. */
export function describeStatus({ status, reason }: Pick<LoopSummary, 'status' | 'reason'>): string {
  return reason ? `${status} (${reason}): ${REASONS[reason]}` : status;
}

export function formatUsd(costUsd: number | null): string {
  return costUsd === null ? 'cost unknown' : `$${costUsd.toFixed(2)}`;
}

export function droppedWarning(round: number, dropped: Dropped[]): string {
  const listed = dropped.slice(0, 5).map(({ path, reason }) => `${path} (${reason})`);
  const more = dropped.length > listed.length ? ` and ${dropped.length - listed.length} more` : '';
  const lift = "To allow such a change, run with --unprotect GLOB, or put '!GLOB' under `protect` in the rubric.";
  const canBeLifted = dropped.some(({ reason }) => !/^(it belongs to|only )/.test(reason));
  return `Round ${round} changed protected paths, and those changes were dropped: ${listed.join(', ')}${more}.${canBeLifted ? ` ${lift}` : ''}`;
}

/** Why a shipped draft ends as overridden, by whether its judges passed it. */
export function shortfall(passed: boolean): string {
  return passed ? 'the rubric had been edited since it passed' : 'it had not passed';
}

/** What owners said against a draft, which whoever ships it should know. */
export function sentBack(acts: Act[], draft: string | undefined): string[] {
  const revisions = acts.filter(({ kind, accepted, target }) => kind === 'revise' && accepted && target === draft);
  return revisions.map(({ by, note }) => `${by} sent this draft back: ${note}`);
}
