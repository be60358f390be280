import { formatDuration } from '../common/duration.js';
import { plural, some } from '../common/text.js';
import type { Delay } from '../common/waits.js';
import type { Dropped } from '../types/draft.js';
import { findingsOf, type FindingState } from '../verdicts/findings.js';
import type { Verdicts } from '../verdicts/verdict.js';
import type { Act, LoopSummary } from './loop.js';

export function formatUsd(costUsd: number | null): string {
  return costUsd === null ? 'cost unknown' : `$${costUsd.toFixed(2)}`;
}

export function droppedWarning(round: number, dropped: Dropped[]): string {
  const listed = some(dropped.map(({ path, reason }) => `${path} (${reason})`));
  const lift = " To allow such a change, run with --unprotect GLOB, or put '!GLOB' under `protect` in the rubric.";
  const canBeOpened = dropped.some((one) => one.canBeOpened);
  return `Round ${round} changed protected paths, and those changes were dropped: ${listed}.${canBeOpened ? lift : ''}`;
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

/** One judge's verdict, in a few words. */
export function describeVerdict(verdicts: Verdicts): { passed: boolean; summary: string } {
  const { gate, evidence, review, policy } = verdicts;
  if (gate)
    return {
      passed: gate.passed,
      summary: gate.score === null ? 'no checks' : `score ${gate.score}, threshold ${gate.threshold}`,
    };
  if (evidence)
    return { passed: !evidence.failure, summary: evidence.failure?.problem ?? plural(evidence.files.length, 'file') };
  const items = (review ?? policy)?.items ?? [];
  const unsettled = items.filter(
    ({ status, nit }) => !nit && (status === 'BLOCKED' || status === 'NEEDS_HUMAN'),
  ).length;
  const met = `${items.filter(({ status }) => status === 'PASS').length} of ${plural(items.length, policy ? 'rule' : 'item')} met`;
  const passed = unsettled === 0 && !findingsOf(verdicts).some(({ blocking }) => blocking);
  return { passed, summary: unsettled > 0 ? `${met}, ${unsettled} ${policy ? 'for a person' : 'blocked'}` : met };
}

export const STATE_WORDS: Record<FindingState, string> = {
  new: 'new',
  existing: 'also on the base',
  repeated: 'repeated',
  returned: 'returned',
};

const DELAYS: Record<Delay, string> = {
  worker: 'a worker with a free slot',
  slot: 'a free check slot',
  git: 'git',
  setup: "the rubric's setup",
  base: "another loop's checks of the same base",
  port: "another check to free its server's port",
};

export function timeSince(at: string): string {
  return formatDuration(Math.max(1000, Date.now() - Date.parse(at)));
}

/** As in `waiting for git (2m)`. */
export function describeDelay({ what, since }: NonNullable<LoopSummary['waitingFor']>): string {
  return `waiting for ${DELAYS[what]} (${timeSince(since)})`;
}
