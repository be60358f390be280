import { InputError } from '../lib/common/errors.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { lastResultOf, successorOnPullRequest } from '../lib/ledger/pull-requests.js';
import { isStepOfPlan } from '../lib/ledger/relatives.js';
import { sourceOf } from '../lib/shipping/follow-ups/tips.js';
import { fetchTip, historyWith, remoteAt } from '../lib/shipping/forges/remotes.js';
import { isAncestor } from '../lib/workspace/git/repository.js';
import type { Connection } from './connection.js';

// What `land` takes for a loop that has been followed up on its pull request.

/** The latest result has the repairs that people and CI have asked for. */
export async function asOnPullRequests(
  connection: Connection,
  loops: LoopRecord[],
): Promise<{ named: LoopRecord[]; warnings: string[] }> {
  const db = await connection.ledger();
  const named: LoopRecord[] = [];
  const warnings: string[] = [];
  for (const loop of loops) {
    const latest = await successorOnPullRequest(db, loop);
    const result = latest.id === loop.id ? loop : ((await lastResultOf(db, latest)) ?? loop);
    // A step of a plan lands too, since later steps were built on it.
    const isReplaced = result.id !== loop.id && !(await isStepOfPlan(db, loop.id));
    if (isReplaced) {
      await assertIsOnBranch(connection, result);
      warnings.push(`${result.id} lands for ${loop.id}, as the latest result on its pull request.`);
    }
    named.push(isReplaced ? result : loop);
    if (latest.id !== result.id) warnings.push(`${latest.id} has followed ${loop.id} up, and has no result to land.`);
  }
  return { named, warnings };
}

/** Nobody has named this result, and it may hold commits that somebody has since taken off the branch. */
async function assertIsOnBranch({ disk }: Connection, result: LoopRecord): Promise<void> {
  const { id, commit, pullRequest: pr } = result;
  if (!pr || !commit) return;
  const source = sourceOf(result);
  const history = await historyWith(disk, source, [commit]);
  const tip = await fetchTip(disk, history, await remoteAt(source, pr.remote), `refs/heads/${pr.head}`);
  if (tip && !(await isAncestor(history, commit, tip)))
    throw new InputError(
      `${pr.url} lacks its latest result, that of ${id}. Run \`countersign pr ${id} --refresh\` first, or land ${id} by its own id.`,
    );
}
