import { condition, continueAsNew, setCurrentDetails } from '@temporalio/workflow';
import { plural } from '../lib/common/text.js';
import { control } from './activities.js';
import { isHistoryLong } from './history.js';
import { Inbox } from './inbox.js';
import type { EditState } from './loop/state.js';

/**
 * An edit of a rubric pauses its loops until an owner approves or rejects it, or until the file changes again. If this
 * workflow is cancelled or terminated, a worker starts it anew.
 */
export async function rubricEdit(): Promise<EditState> {
  const inbox = new Inbox([]);
  const ruleOnMail = (): Promise<EditState> =>
    control("Verify the owners' decisions").ruleOnDecisions({ acts: inbox.take() });

  const paused = await control('Pause its loops').pauseLoops();
  setCurrentDetails(`It holds up ${plural(paused, 'loop')}. \`countersign rubric diff\` shows the edit.`);

  let state = await ruleOnMail();
  while (state === 'pending') {
    if (isHistoryLong() && !inbox.hasMail()) await continueAsNew();
    await condition(() => inbox.hasMail());
    state = await ruleOnMail();
  }

  const resumed = await control(`Let its loops go on: the edit is ${state}`).resumeLoops();
  setCurrentDetails(`It is ${state}, which lets ${plural(resumed, 'loop')} go on.`);
  // Decisions that came too late are still recorded, as refused.
  while (inbox.acts.length > 0) await ruleOnMail();
  return state;
}
