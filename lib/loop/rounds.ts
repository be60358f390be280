import type { LoopState } from './state.js';
import type { Summary } from './summary.js';

export interface Candidate {
  n: number;
  summary: Summary;
}

export function isBase(state: LoopState, summary: Summary): boolean {
  return summary.draft === state.rounds[0]?.summary?.draft;
}

/** Rounds that the gate has seen and that change something, oldest first. */
export function candidates(state: LoopState): Candidate[] {
  return state.rounds.flatMap(({ summary }, n) => (summary && !isBase(state, summary) ? [{ n, summary }] : []));
}

/** Gate passed, then fewest blocking findings, highest score, latest. */
export function bestRound(state: LoopState): number | null {
  // No blocking findings says little of a draft that the reviewer never got to.
  const unreviewed = ({ summary }: Candidate): number => Number(summary.next !== null);
  const [best] = candidates(state).toSorted(
    (a, b) =>
      Number(b.summary.gatePassed) - Number(a.summary.gatePassed) ||
      unreviewed(a) - unreviewed(b) ||
      a.summary.blocking - b.summary.blocking ||
      (b.summary.score ?? 0) - (a.summary.score ?? 0) ||
      b.n - a.n,
  );
  return best?.n ?? null;
}

/** The round that "ship it" takes when it names none. */
export function defaultRound(state: LoopState): number | null {
  if (state.escalation) return bestRound(state);
  return candidates(state).findLast(({ summary }) => summary.next === null)?.n ?? null;
}

/** Whether the last round's draft was already judged, under the same version, as the base or an earlier round. */
export function isRepeat(state: LoopState, summary: Summary): boolean {
  const same = (other: Summary | null): boolean => other?.draft === summary.draft && other.version === summary.version;
  return state.rounds.slice(0, -1).some((round) => same(round.summary));
}

/** Three rounds with the same blocking findings, and nothing better to show than in the first of them. */
export function isStuck(state: LoopState): boolean {
  const [first, ...later] = state.rounds.slice(1).slice(-3);
  const start = first?.summary;
  if (!start || later.length < 2 || start.blocking === 0) return false;
  const figures = (summary: Summary): number[] => [summary.score, ...summary.progress].map((x) => x ?? -Infinity);
  const improves = (summary: Summary): boolean => figures(summary).some((x, i) => x > (figures(start)[i] ?? -Infinity));
  return later.every(({ summary }) => summary?.blockingKey === start.blockingKey && !improves(summary));
}
