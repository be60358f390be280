import { setCurrentDetails } from '@temporalio/workflow';
import { control } from './activities.js';
import { continueAsNewIfLong, LoopChanges, startLoop } from './children.js';

/**
 * Owns a pull request until it is merged or closed. New commits, comments, failed CI and conflicts each become a
 * follow-up, which is an ordinary loop that pushes its result.
 */
export async function watchPullRequest(): Promise<void> {
  const changes = new LoopChanges();
  for (;;) {
    const followUp = await control('Look at the pull request').lookAtPullRequest();
    if (followUp) {
      await startLoop(followUp);
      setCurrentDetails(`Its latest follow-up is ${followUp.workflowId}.`);
    }
    const pauseMs = await control('Answer its comments, and sum up').answerOnPullRequest();
    if (pauseMs === null) return;
    await changes.orAfter(pauseMs);
    await continueAsNewIfLong();
  }
}

/** One post of `review --post`. It is a workflow of its own, so that it outlasts its loop and the command. */
export function postFindings(): Promise<void> {
  return control('Post the findings').postFindings();
}
