// A workflow of your own, with loops as its children.
import { executeChild, proxyActivities } from '@temporalio/workflow';
import type { Countersign, LoopResult } from 'countersign';

const { prepare } = proxyActivities<Pick<Countersign, 'prepare'>>({ startToCloseTimeout: '5m' });

/** Makes one change in each repository in turn, and stops at the first where it is not approved. */
export async function rollOut(name: string, task: string, repos: string[]): Promise<LoopResult[]> {
  const results: LoopResult[] = [];
  for (const [i, repo] of repos.entries()) {
    // With an id, a retry of the activity finds the same loop. With ship-it off, no loop waits for a person.
    const loop = await prepare({ id: `${name}-${i + 1}`, task, repo, shipIt: 'off' });
    const result = (await executeChild('reviewLoop', { ...loop, parentClosePolicy: 'REQUEST_CANCEL' })) as LoopResult;
    results.push(result);
    if (result.status !== 'approved') break;
  }
  return results;
}
