import type { DraftSummary, LoopState } from '../../workflows/loop/state.js';

/** A loop that has yet to do anything, under the rubric version `v`. */
export function stateWith(settings: object = {}, more: Partial<LoopState> = {}): LoopState {
  const defaults = {
    maxRounds: 3,
    shipIt: 'allowed',
    waitForMs: 600_000,
    stepTimeoutMs: 60_000,
    ifFailing: false,
  } as const;
  return {
    settings: { ...defaults, hasWriter: true, ...settings },
    rubric: { version: 'v', pending: false },
    rounds: [{ summary: null, sentBack: false }],
    notes: 0,
    hold: null,
    limitedSinceMs: null,
    ship: null,
    escalation: null,
    outcome: null,
    ...more,
  };
}

/** Of a draft that every judge has passed. */
export function passed(draft: string, more: Partial<DraftSummary> = {}): DraftSummary {
  const nothingAgainst = { blocking: 0, blockingKey: '', blocked: 0, needsPerson: false };
  return { draft, version: 'v', next: null, gatePassed: true, score: 100, progress: [], ...nothingAgainst, ...more };
}

export const failed = (draft: string) =>
  passed(draft, { gatePassed: false, score: 0, blocking: 1, blockingKey: draft });

/** The base, and a round for each further summary. */
export const roundsOf = (...summaries: DraftSummary[]) => summaries.map((summary) => ({ summary, sentBack: false }));
