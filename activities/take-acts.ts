import { takeQueuedActs } from '../lib/acts/take.js';
import { undecidedActs } from '../lib/ledger/acts.js';
import { rubricMoveOf } from '../lib/ledger/loops.js';
import type { QueuedAct } from '../lib/loop/acts.js';
import type { LoopState, RubricStanding, Transition } from '../lib/loop/state.js';
import { followsRubric } from '../lib/loop/status.js';
import { currentLoop, currentWorkflowId, type Services } from './services.js';

export function takeActs(
  { ledger, trustsSignals }: Services,
  input: { state: LoopState; acts: QueuedAct[] },
): Promise<Transition[]> {
  return ledger.transaction((db) => takeQueuedActs(db, currentWorkflowId(), input.state, input.acts, trustsSignals));
}

/** Asked before a wait is given up: an act that was made in time counts, however late its signal is. */
export async function isActOnItsWay({ ledger }: Services, { rubric }: { rubric: RubricStanding }): Promise<boolean> {
  return ledger.snapshot(async (db) => {
    const loop = await currentLoop(db);
    if (rubricMoveOf(loop, rubric)) return true;
    return (
      (await undecidedActs(db, { loopId: loop.id, rubricId: followsRubric(loop) ? loop.rubricId : null })).length > 0
    );
  });
}
