import { InputError } from '../../common/errors.js';
import { some } from '../../common/text.js';
import type { LoopRecord } from '../../ledger/loops.js';
import { git, type GitOptions } from '../../workspace/git/git.js';
import { isAncestor } from '../../workspace/git/repository.js';
import { committerOf, makeCommit } from '../../workspace/git/sign.js';
import { bringsBack } from '../forges/push.js';
import { haveSameTree, log, type MergedTree, mergeTrees } from '../merging/commits.js';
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
  tips: Tips,
  { last, result, mergesTarget }: ToMerge,
): Promise<MergedHead> {
  const { history, head, target, pr } = tips;
  const others = [
    ...(result?.isUnpushed
      ? [{ commit: await withoutLostCommits(tips, result, last), subject: `Merge ${result.label} into ${pr.head}` }]
      : []),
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
    top = await commitAs(last, history, {
      tree: merged.tree,
      parents: [top, other.commit],
      message: `${other.subject}\n`,
    });
  }
  // The branch may be rewritten meanwhile. A repository at a URL has what came from it.
  const needed = [top, ...(open ? [open.commit] : [])];
  for (const commit of needed.filter(
    (one) => repository.host !== null || pr.parent || (one !== head && one !== target),
  ))
    await keepAsBase(history, repository, commit);
  return { top, open };
}

/** A result on top of commits that somebody has since taken off the branch is made anew on its head, without them. */
async function withoutLostCommits(tips: Tips, result: LastResult, last: LoopRecord): Promise<string> {
  const { history, head, target, pr } = tips;
  const { commit, base, seen, label } = result;
  if (!(await bringsBack(history, head, result))) return commit;
  const refuse = (why: string): never => {
    throw new InputError(
      `Somebody has taken commits off ${pr.head}, and the work of ${label} cannot do without them: ${why}. \`countersign cancel ${last.id}\` gives that work up.`,
    );
  };
  const mergedTree = async (ours: string, theirs: string): Promise<string> => {
    const { tree, conflicts } = await mergeTrees(history, ours, theirs);
    return conflicts.length > 0 ? refuse(`it conflicts in ${some(conflicts)}`) : tree;
  };
  const hasBase = await isAncestor(history, base, head);
  if (!hasBase && !(await isAncestor(history, base, target))) refuse(`${pr.onto} has lost its base too`);

  const commits = await log(history, [commit, `^${head}`]);
  const lost = commits.map(({ hash }) => hash).filter((hash) => seen.includes(hash));
  // What the lost commits had merged from the target stays.
  const kept = await mergedTree(await git(['merge-base', base, ...lost], history), head);
  // To git, this has had the lost commits and has undone them. It is never pushed.
  const undoing = await commitAs(last, history, { tree: kept, parents: [head, ...lost], message: 'Undo\n' });
  const tree = await mergedTree(undoing, commit);
  if (await haveSameTree(history, tree, head)) return head;
  return commitAs(last, history, {
    tree,
    parents: hasBase ? [head] : [head, base],
    message: `Add the work of ${label}\n`,
  });
}

async function commitAs(
  { spec }: LoopRecord,
  history: GitOptions,
  commit: { tree: string; parents: string[]; message: string },
): Promise<string> {
  const date = `${Math.floor(Date.now() / 1000)} +0000`;
  return makeCommit(history, { ...commit, author: spec.author, date }, await committerOf(history, spec));
}
