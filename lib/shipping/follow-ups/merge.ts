import type { LoopRecord } from '../../ledger/loops.js';
import { isAncestor } from '../../workspace/git/repository.js';
import { committerOf, makeCommit } from '../../workspace/git/sign.js';
import { type MergedTree, mergeTrees } from '../merging/commits.js';
import { keepAsBase } from '../merging/refs.js';
import type { MergeContext } from '../merging/train.js';
import type { LastResult, Tips } from './tips.js';

// Brings into a pull request's head what it lacks. Each merge adds a commit, so that no push has to be forced.

export interface ToMerge {
  /** The loop that the follow-up goes on from. */
  last: LoopRecord;
  result: LastResult | null;
  mergesTarget: boolean;
}

export interface MergedHead {
  /** The last commit that could be made. */
  top: string;
  /** The merge on top of that which has conflicts. */
  open: (MergedTree & { commit: string; subject: string }) | null;
}

/** Merges a result that was never pushed, and then the target. It stops at a conflict, which is for a writer. */
export async function mergeIntoHead(
  { repository }: MergeContext,
  { history, head, target, pr }: Tips,
  { last, result, mergesTarget }: ToMerge,
): Promise<MergedHead> {
  const others = [
    ...(result?.isUnpushed ? [{ commit: result.commit, subject: `Merge ${result.label} into ${pr.head}` }] : []),
    ...(mergesTarget ? [{ commit: target, subject: `Merge ${pr.onto} into ${pr.head}` }] : []),
  ];
  let top = head;
  let open: MergedHead['open'] = null;
  for (const other of others) {
    if (open || (await isAncestor(history, other.commit, top))) continue;
    if (await isAncestor(history, top, other.commit)) {
      top = other.commit;
      continue;
    }
    const merged = await mergeTrees(history, other.commit, top);
    if (merged.conflicts.length > 0) {
      open = { ...merged, ...other };
      continue;
    }
    const date = `${Math.floor(Date.now() / 1000)} +0000`;
    const commit = {
      tree: merged.tree,
      parents: [top, other.commit],
      message: `${other.subject}\n`,
      author: last.spec.author,
      date,
    };
    top = await makeCommit(history, commit, await committerOf(history, last.spec));
  }
  // The branch may be rewritten meanwhile. A repository at a URL has what came from it.
  const needed = [top, ...(open ? [open.commit] : [])];
  for (const commit of needed.filter(
    (one) => repository.host !== null || pr.parent || (one !== head && one !== target),
  ))
    await keepAsBase(history, repository, commit);
  return { top, open };
}
