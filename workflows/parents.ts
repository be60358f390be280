import { condition, continueAsNew, defineSignal, setCurrentDetails, setHandler } from '@temporalio/workflow';
import type { Advance } from '../activities/advance.js';
import { CHILD_SIGNAL } from '../lib/loop/names.js';
import { control } from './activities.js';
import { isHistoryLong } from './history.js';

/** A loop that ends just as its parent is recorded sends no signal. */
const LOOK_AGAIN = '10m';

/** Puts approved results onto a branch: merge, run the gate, and halve or repair what fails. */
export function landLoops(): Promise<string> {
  return lead(() => control('Merge, or take up a verdict').advanceLanding());
}

/** Starts each step of a batch once the steps before it are done. */
export function runPlan(): Promise<string> {
  return lead(() => control('Start the steps that are ready').advancePlan());
}

/** The loops are workflows of their own, so that one which waits for a person outlives its parent. */
async function lead(advance: () => Promise<Advance>): Promise<string> {
  let hasNews = false;
  setHandler(defineSignal(CHILD_SIGNAL), () => {
    hasNews = true;
  });
  for (;;) {
    hasNews = false;
    const { next, story } = await advance();
    setCurrentDetails(story);
    if (next === 'end') return story;
    if (next === 'wait') await condition(() => hasNews, LOOK_AGAIN, { summary: 'Until one of its loops changes' });
    if (isHistoryLong()) await continueAsNew();
  }
}
