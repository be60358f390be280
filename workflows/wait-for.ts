import { CancelledFailure, condition } from '@temporalio/workflow';
import { control } from './activities.js';
import type { Wait } from './loop/decide.js';
import { bestRound } from './loop/rounds.js';
import type { LoopState, Outcome, Transition } from './loop/state.js';
import { type LoopResult, resultOf } from './loop/terms.js';
import type { Run } from './run.js';

const SIGNAL_GRACE_MS = 30_000;

/** Every wait. It returns when there is something to decide anew: an act, a lifted limit, or the end of patience. */
export async function waitFor(run: Run, wait: Wait): Promise<void> {
  const { inbox, state } = run;
  const { reason } = wait;
  if (run.wait?.reason !== reason) run.wait = { reason, sinceMs: Date.now() };
  const sinceMs = (reason === 'limit' ? state.limitedSinceMs : null) ?? run.wait.sinceMs;
  const giveUpAtMs = sinceMs + state.settings.waitForMs;
  const liftsAtMs = reason === 'limit' && state.hold?.reason === 'limit' ? state.hold.untilMs : Infinity;

  if (!run.announced) {
    const rubricMove = await announce(state, wait);
    if (rubricMove) return run.apply(rubricMove);
    run.announced = true;
  }

  const timeoutMs = Math.max(1, Math.min(giveUpAtMs, liftsAtMs) - Date.now());
  const summary = liftsAtMs < giveUpAtMs ? 'Until the limit lifts' : 'How long to wait for a person';
  if (await condition(() => inbox.hasMail() || inbox.cancelled, timeoutMs, { summary })) return;

  if (liftsAtMs < giveUpAtMs) return run.apply({ kind: 'limit-lifted' });
  if (await control('Look for an act on its way').isActOnItsWay({ rubric: state.rubric })) {
    await condition(() => inbox.hasMail() || inbox.cancelled, SIGNAL_GRACE_MS, { summary: 'Until that act arrives' });
    // If it was a move of the rubric, the ledger has it whether or not its signal came.
    inbox.woken = true;
  } else if (!inbox.hasMail()) {
    const last = wait.reason === 'escalated' ? wait.because : 'timeout';
    run.apply({ kind: 'ended', outcome: { status: 'escalated', reason: last } });
  }
}

/** Tells the ledger of a wait, unless the rubric has moved meanwhile: then it gives that move. */
function announce(state: LoopState, wait: Wait): Promise<Transition | null> {
  if (wait.reason === 'escalated') {
    const escalation = { reason: wait.because, round: bestRound(state), open: true };
    return control(`Escalate: ${wait.because}`).recordEscalation(escalation);
  }
  const { rounds, rubric, hold } = state;
  const input = { reason: wait.reason, round: rounds.length - 1, rubric, hold };
  return control(`Wait: ${wait.reason}`).recordWait(input);
}

export async function end(run: Run, outcome: Outcome): Promise<LoopResult> {
  run.apply({ kind: 'ended', outcome });
  // No command of a loop outlives it.
  await run.abandoned;
  // A delivery records its own end.
  if (outcome.status === 'escalated') {
    const escalation = { reason: outcome.reason, round: bestRound(run.state), open: false };
    await control(`Close as escalated: ${outcome.reason}`).recordEscalation(escalation);
  } else if (outcome.status === 'cancelled' || outcome.status === 'unchanged') {
    await control(`End as ${outcome.status}`).recordEnd({ status: outcome.status, version: run.state.rubric.version });
  }
  // Acts that came too late are still recorded, as refused.
  while (run.inbox.acts.length > 0) await run.takeActs();
  if (outcome.status === 'cancelled') throw new CancelledFailure('The loop was cancelled.');
  return resultOf(run.state, outcome);
}
