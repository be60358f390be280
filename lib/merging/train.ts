import type { GateFailure, LandingProgress, LeftOut, Trial } from '../types/landing.js';

// The rule by which a landing finds the results that do not fit: try all, and halve what fails.

export function begin(tip: string, queue: string[], left: LeftOut[]): LandingProgress {
  const nothing = { landed: [], judgedBy: [], gates: [], repaired: [], warnings: [], branch: null, commit: null };
  return { ...nothing, queue, left, head: tip, failing: null, step: null, gateRuns: 0, updated: false, stopped: null };
}

/** The entries to try next, on top of those that have landed. None where the first alone is known to fail. */
export function nextGroup({ queue, failing }: LandingProgress): string[] {
  return failing ? queue.slice(0, Math.floor(failing.count / 2)) : queue;
}

export function afterPass(progress: LandingProgress, { ids, judgedBy, commit, gates }: Trial): LandingProgress {
  const { queue, failing } = progress;
  return {
    ...progress,
    queue: queue.slice(ids.length),
    // With the rest of the group, this is the very combination that failed.
    failing: failing && { ...failing, count: failing.count - ids.length },
    head: commit,
    landed: [...progress.landed, ...ids],
    judgedBy: [...progress.judgedBy, ...judgedBy],
    gates: gates.length > 0 ? gates : progress.gates,
    step: null,
  };
}

export function afterFailure(progress: LandingProgress, { ids }: Trial, failure: GateFailure): LandingProgress {
  return { ...progress, failing: { ...failure, count: ids.length }, step: null };
}

/** Gives up on the first entry. */
export function leaveOut(progress: LandingProgress, reason: string): LandingProgress {
  const [id = '', ...queue] = progress.queue;
  return { ...progress, queue, left: [...progress.left, { id, reason }], failing: null, step: null };
}
