import {
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  condition,
} from '@temporalio/workflow';
import { agents, checks, delivery } from './activities.js';
import { EarlyReview } from './early-review.js';
import { isHistoryFlooded } from './history.js';
import { decide, type Step } from './loop/decide.js';
import { FAILURES } from './loop/names.js';
import { awaitsRetriedGate, bestRound, draftOfRound, shippedRound } from './loop/rounds.js';
import type { LoopState, Transition } from './loop/state.js';
import { describeStep } from './loop/story.js';
import type { Run } from './run.js';

/** Runs one step while acts keep arriving, cancels it where one of them ends the loop, and turns its failure into a wait. */
export async function runStep(run: Run, step: Step): Promise<void> {
  const { inbox, state } = run;
  const scope = new CancellationScope();
  let result: Transition | undefined;
  const finished = scope
    .run(async () => {
      // The review takes over the answers of the one that began early, so it lets that one finish.
      if (step.kind === 'judge' && step.judge === 'review' && run.earlyReview) await run.earlyReview.finished;
      return perform(state, step);
    })
    .catch((error: unknown) => afterFailure(step, error))
    .then((transition) => {
      result = transition;
    });
  run.wait = null;

  // Once begun, delivery is not cancelled.
  if (step.kind === 'deliver') await finished;
  while (!result) {
    await condition(() => result !== undefined || inbox.hasMail() || inbox.cancelled);
    if (result) break;
    await run.takeActs();
    const isShipped = decide(run.state).kind === 'deliver';
    // The step may have finished while the ship was being verified.
    if (isShipped && judgesShippedDraft(run.state, result)) break;
    // A person has had the last gate run again, which may leave the writer nothing to do.
    const isGateDueAgain = step.kind !== 'judge' && awaitsRetriedGate(run.state);
    if (isShipped || isGateDueAgain || run.state.outcome || isHistoryFlooded()) {
      scope.cancel();
      run.abandoned = Promise.all([run.abandoned, finished]);
      return;
    }
  }
  if (!result) return;
  run.apply(result);
  if (result.kind === 'written' && result.isPreviewed && !run.state.rounds.at(-1)?.toWriter)
    run.earlyReview = new EarlyReview(state, result.round);
}

function judgesShippedDraft(state: LoopState, result: Transition | undefined): boolean {
  return result?.kind === 'judged' && result.summary.draft === draftOfRound(state.rounds, shippedRound(state));
}

function perform(state: LoopState, step: Step): Promise<Transition> {
  const summary = describeStep(state, step);
  const { settings } = state;
  const { version } = state.rubric;
  switch (step.kind) {
    case 'write':
      return agents(summary, settings, placeInQueue(step.round)).write({ round: step.round, version });
    case 'split':
      return agents(summary, settings).split({ round: bestRound(state) ?? state.rounds.length - 1, version });
    case 'deliver': {
      const judgedUnder = state.rounds[step.round]?.summary?.version ?? version;
      return delivery(summary).deliver({
        round: step.round,
        version: judgedUnder,
        status: step.status,
        isShipped: state.ship !== null,
      });
    }
    case 'judge': {
      const input = { round: step.round, version };
      if (step.judge === 'gate') return checks(summary, settings, placeInQueue(step.round)).check(input);
      if (step.judge === 'evidence') return checks(summary, settings).capture(input);
      return agents(summary, settings).review({ ...input, judge: step.judge });
    }
  }
}

/**
 * On a busy worker, loops that are under way go before those that begin. So the first of a large batch end early, and
 * the worker replays few histories. Temporal's default is 3, and a higher key waits longer.
 */
function placeInQueue(round: number): ActivityOptions {
  return round === 1 ? { priority: { priorityKey: 4 } } : {};
}

function afterFailure(step: Step, error: unknown): Transition {
  // A split is a courtesy: the escalation stands without one.
  if (step.kind === 'split') return { kind: 'split' };
  const failure = error instanceof ActivityFailure && error.cause instanceof ApplicationFailure ? error.cause : null;
  if (failure?.type === FAILURES.budget) return { kind: 'escalated', reason: 'budget' };
  if (failure?.type !== FAILURES.limit) return { kind: 'held', hold: { reason: 'error' }, atMs: Date.now() };
  // Loops on one account wake over a spread of time, so that they do not all meet the limit again at once.
  const resetAtMs = Number(failure.details?.[0]);
  const spreadMs = Math.min(60_000, 500 + Math.max(0, resetAtMs - Date.now()) / 4);
  return {
    kind: 'held',
    hold: { reason: 'limit', untilMs: Math.ceil(resetAtMs + Math.random() * spreadMs) },
    atMs: Date.now(),
  };
}
