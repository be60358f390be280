import { CancelledFailure } from '@temporalio/workflow';
import { bestRound } from '../lib/loop/rounds.js';
import type { Outcome } from '../lib/loop/state.js';
import { type LoopResult, resultOf } from '../lib/loop/terms.js';
import { control } from './activities.js';
import type { Run } from './run.js';

export async function end(run: Run, outcome: Outcome): Promise<LoopResult> {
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
