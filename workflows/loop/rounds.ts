import type { DraftSummary, LoopState, RoundState } from './state.js';

/** The base and each round, as far as choosing among them goes. */
export type Rounds = (Pick<RoundState, 'summary' | 'toWriter'> & { sentBack?: boolean })[];

export interface Candidate {
  n: number;
  summary: DraftSummary;
}

export function isBase(rounds: Rounds, summary: DraftSummary): boolean {
  return summary.draft === rounds[0]?.summary?.draft;
}

export function draftOfRound(rounds: Rounds, n: number | null): string | null {
  if (n === null) return null;
  return rounds[n]?.summary?.draft ?? null;
}

/** Rounds that the gate has seen and that change something, oldest first. */
export function candidates(rounds: Rounds): Candidate[] {
  return rounds.flatMap(({ summary }, n) => (summary && !isBase(rounds, summary) ? [{ n, summary }] : []));
}

/** Whether a note stands against a round's draft, whatever its judges said. */
export function wasSentBack(rounds: Rounds, n: number): boolean {
  const draft = draftOfRound(rounds, n);
  return rounds[n]?.toWriter === true || rounds.some(({ sentBack, summary }) => sentBack && summary?.draft === draft);
}

/** Gate passed, then fewest blocking findings, highest score, latest. */
export function bestRound({ rounds }: { rounds: Rounds }): number | null {
  // A draft that was never reviewed has no findings, which does not make it better.
  const unreviewed = ({ summary }: Candidate): number => Number(summary.next !== null);
  const against = ({ n, summary }: Candidate): number => summary.blocking + Number(wasSentBack(rounds, n));
  const [best] = candidates(rounds).toSorted(
    (a, b) =>
      Number(b.summary.gatePassed) - Number(a.summary.gatePassed) ||
      unreviewed(a) - unreviewed(b) ||
      against(a) - against(b) ||
      (b.summary.score ?? 0) - (a.summary.score ?? 0) ||
      b.n - a.n,
  );
  return best?.n ?? null;
}

/** The round that "ship it" takes when it names none, whether it comes from the client or as a bare signal. */
export function defaultRound(rounds: Rounds, loop: { isEscalated: boolean; isWaiting: boolean }): number | null {
  if (loop.isEscalated) return bestRound({ rounds });
  const drafts = candidates(rounds);
  const judged = drafts.findLast(({ summary }) => summary.next === null);
  if (judged) return judged.n;
  // A loop that is held up before its review offers the draft that the gate has seen.
  return loop.isWaiting ? (drafts.at(-1)?.n ?? null) : null;
}

export function roundToShip({ rounds, escalation, hold, rubric }: LoopState): number | null {
  return defaultRound(rounds, { isEscalated: escalation !== null, isWaiting: hold !== null || rubric.pending });
}

/** The round that an accepted "ship it" delivers. One that came before any draft waits for the first to be judged. */
export function shippedRound({ ship, rounds, escalation }: LoopState): number | null {
  if (ship === null) return null;
  if (ship.round !== null) return ship.round;
  // A ship that named no draft takes none that is unfinished or has guarded changes.
  const finished = rounds.map((round) =>
    round.toWriter || round.outOfBudget || round.summary?.isGuarded ? { summary: null } : round,
  );
  return defaultRound(finished, { isEscalated: escalation !== null, isWaiting: false });
}

/** Whether the last round's draft was already judged, under the same version, as the base or an earlier round. */
export function isRepeat(state: LoopState, summary: DraftSummary): boolean {
  const same = (other: DraftSummary | null): boolean =>
    other?.draft === summary.draft && other.version === summary.version && other.isPartial === summary.isPartial;
  const counts = ({ toWriter, sentBack }: RoundState): boolean => sentBack || !toWriter;
  return state.rounds.slice(0, -1).some((round) => counts(round) && same(round.summary));
}

/** Three rounds with the same blocking findings, and nothing better to show than in the first of them. */
export function isStuck(state: LoopState): boolean {
  const [first, ...later] = state.rounds.slice(1).slice(-3);
  const start = first?.summary;
  if (!start || later.length < 2 || start.blocking === 0) return false;
  const figures = (summary: DraftSummary): number[] => [summary.score, ...summary.progress].map((x) => x ?? -Infinity);
  const improves = (summary: DraftSummary): boolean =>
    figures(summary).some((x, i) => x > (figures(start)[i] ?? -Infinity));
  return later.every(({ summary }) => summary?.blockingKey === start.blockingKey && !improves(summary));
}

export function awaitsRetriedGate({ rounds }: LoopState): boolean {
  const last = rounds.at(-1);
  return last?.gateRetried === true && last.summary === null;
}
