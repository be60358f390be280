import type { Landing } from '../lib/views/landing.js';
import type { Act, LoopSummary } from '../lib/views/loop.js';
import type { Status } from '../workflows/loop/status.js';

export const EXIT = { ok: 0, no: 1, badInput: 2, waiting: 3, failed: 4 } as const;

const BY_STATUS: Record<Status, number> = {
  approved: EXIT.ok,
  overridden: EXIT.ok,
  unchanged: EXIT.ok,
  escalated: EXIT.no,
  cancelled: EXIT.no,
  waiting: EXIT.waiting,
  running: EXIT.waiting,
  failed: EXIT.failed,
};

export function exitCodeOf(loops: Pick<LoopSummary, 'status' | 'prProblem'>[]): number {
  return loops.reduce<number>(
    (highest, { status, prProblem }) => Math.max(highest, BY_STATUS[status], prProblem ? EXIT.waiting : EXIT.ok),
    EXIT.ok,
  );
}

/** An act that no worker has answered is not lost, but a service could not be reached. */
export function exitCodeOfActs(acts: Act[]): number {
  return Math.max(...acts.map(({ accepted }) => (accepted === null ? EXIT.failed : accepted ? EXIT.ok : EXIT.no)));
}

export function exitCodeOfLanding({ status, left, updated }: Landing): number {
  if (status === 'failed') return EXIT.failed;
  if (status === 'running' || status === 'waiting') return EXIT.waiting;
  return left.length > 0 || updated === false ? EXIT.no : EXIT.ok;
}
