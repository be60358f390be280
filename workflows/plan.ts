import { setCurrentDetails } from '@temporalio/workflow';
import { some } from '../lib/common/text.js';
import { control } from './activities.js';
import { continueAsNewIfLong, LoopChanges, startLoop } from './children.js';

/**
 * Starts each step of a batch as a child, once the steps before it are done. It ends when all have begun. Behind a step
 * that fails, the others wait until a person has shipped or continued that one, or has cancelled them.
 */
export async function runPlan(): Promise<void> {
  const changes = new LoopChanges();
  for (;;) {
    const ready = await changes.until(() => control('Find the steps that can begin').findReadySteps());
    if (ready.length === 0) return;

    await Promise.all(ready.map(beginStep));
    setCurrentDetails(`The last steps to be taken up: ${some(ready)}.`);
    await continueAsNewIfLong();
  }
}

/** Where the results before it conflict, a repair starts in its place. The step is ready again once that is done. */
async function beginStep(step: string): Promise<void> {
  const loop = await control(`Make the base of ${step}`).prepareStep({ step });
  if (loop) await startLoop(loop);
}
