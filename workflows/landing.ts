import { CancellationScope, setCurrentDetails } from '@temporalio/workflow';
import type { Culprit, LandingResult } from '../activities/landing.js';
import { plural, some } from '../lib/common/text.js';
import { control } from './activities.js';
import { continueAsNewIfLong, LoopChanges, runLoops, startLoop } from './children.js';
import { findCulprit, type Tried } from './train.js';

/** Puts approved results onto a branch: try all, halve what fails, repair what does not fit, move the branch. */
export async function landLoops(): Promise<LandingResult> {
  const changes = new LoopChanges();
  for (;;) {
    const queue = await control('Read the queue').readQueue();
    if (queue.length > 0) {
      const all = await tryFirst(queue.length);
      if (!all.landed) await repairOrLeaveOut(await findCulprit(all, tryFirst), changes);
    } else {
      const result = await finish();
      if (result) return result;
    }
    await continueAsNewIfLong();
  }
}

/** Null where a rubric has been edited since its gate passed. All that had landed is then back in the queue. */
function finish(): Promise<LandingResult | null> {
  setCurrentDetails('Every loop has landed, or has been left out.');
  // A branch that is half made is worse than one that is not wanted.
  return CancellationScope.nonCancellable(() => control('Make the branch, and move the target').finishLanding());
}

/**
 * Merges the queue's first loops onto those that have landed, and runs the gate. If it passes, they count as landed. No
 * branch moves until the end.
 */
async function tryFirst(count: number): Promise<Tried> {
  const { trial, loops, gates } = await control(`Merge ${plural(count, 'result')}`).mergeResults({ count });
  setCurrentDetails(`Running the gate on ${some(loops)}.`);
  await runLoops(gates);
  const landed = await control(`Land ${plural(loops.length, 'result')} if the gate passed`).settleTrial({ trial });
  return { trial, loops, landed };
}

/** A culprit gets one repair, which is a loop with a writer. If that is delivered, the next trial has it in its place. */
async function repairOrLeaveOut(culprit: Culprit, changes: LoopChanges): Promise<void> {
  const repair = await control(`Prepare a repair of ${culprit.loop}, or leave it out`).prepareRepair(culprit);
  if (!repair) return;
  setCurrentDetails(`Repairing ${culprit.loop} in the loop ${repair.id}.`);
  if (repair.start) await startLoop(repair.start);
  await changes.until(() => control('See how the repair stands').settleRepair({ ...culprit, repair: repair.id }));
}
