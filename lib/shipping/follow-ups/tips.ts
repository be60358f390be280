import { InputError } from '../../common/errors.js';
import type { Db } from '../../ledger/ledger.js';
import type { LoopRecord } from '../../ledger/loops.js';
import { commitsSeenBy, lastResultOf } from '../../ledger/pull-requests.js';
import type { RepoSource } from '../../spec/spec.js';
import type { Disk } from '../../workspace/disk/disk.js';
import type { GitOptions } from '../../workspace/git/git.js';
import { isAncestor } from '../../workspace/git/repository.js';
import { bringsBack, type Outgoing } from '../forges/push.js';
import { fetchTip, historyWith, remoteAt } from '../forges/remotes.js';
import type { PullRequest } from '../forges/types.js';
import { mergeTrees } from '../merging/commits.js';

// Where a pull request stands in git.

/** Its branch and its target, as their remotes have them now. */
export interface Tips {
  pr: PullRequest;
  /** It has both commits, and the last result. */
  history: GitOptions;
  head: string;
  target: string;
}

/** The last commit that was delivered for a pull request. */
export interface LastResult extends Outgoing {
  /** As in `the loop fix-login`. */
  label: string;
  /** The loop whose gate has passed it. */
  judgedBy: LoopRecord;
  /** False for one that the branch has had, even if somebody has since taken it off. */
  isUnpushed: boolean;
}

export function sourceOf({ id, spec: { source } }: LoopRecord): RepoSource {
  if (source.kind !== 'repo') throw new InputError(`${id} works on a document, which has no pull request.`);
  return source;
}

export async function resultBelow(db: Db, loop: LoopRecord): Promise<LastResult | null> {
  const judgedBy = await lastResultOf(db, loop);
  if (!judgedBy?.commit) return null;
  const { id, commit, isPublished, spec } = judgedBy;
  return {
    label: `the loop ${id}`,
    commit,
    base: sourceOf(judgedBy).commit,
    seen: await commitsSeenBy(db, judgedBy),
    judgedBy,
    isUnpushed: !isPublished && commit !== spec.contract.given?.head,
  };
}

export async function tipsOf(
  disk: Disk,
  source: RepoSource,
  pr: PullRequest,
  result: LastResult | null,
): Promise<Tips> {
  const history = await historyWith(disk, source, [source.commit, ...(result ? [result.commit] : [])]);
  const tipOf = async (address: string, branch: string): Promise<string> => {
    const tip = await fetchTip(disk, history, await remoteAt(source, address), `refs/heads/${branch}`);
    if (tip) return tip;
    throw new InputError(`${address} has no branch "${branch}".`);
  };
  return { pr, history, head: await tipOf(pr.remote, pr.head), target: await tipOf(pr.parent ?? pr.remote, pr.onto) };
}

/** Whether the branch has a commit that the last result lacks, or has lost one that it has. */
export async function hasHeadMoved({ history, head }: Tips, result: LastResult | null): Promise<boolean> {
  if (!result?.isUnpushed) return head !== result?.commit;
  return !(await isAncestor(history, head, result.commit)) || bringsBack(history, head, result);
}

export async function hasTargetMoved({ history, head, target }: Tips): Promise<boolean> {
  return !(await isAncestor(history, target, head));
}

export async function conflictsWithTarget(tips: Tips): Promise<string[]> {
  return (await hasTargetMoved(tips)) ? (await mergeTrees(tips.history, tips.target, tips.head)).conflicts : [];
}
