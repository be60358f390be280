import { InputError } from '../../common/errors.js';
import { short, some } from '../../common/text.js';
import type { Bar } from '../../judging/bar.js';
import { barOf } from '../../ledger/bars.js';
import type { LoopRecord } from '../../ledger/loops.js';
import type { Given } from '../../spec/contract.js';
import type { RepoSource } from '../../spec/spec.js';
import { blobsOf, type Changes, merge, oneOf, only } from '../../workspace/draft.js';
import { changedPaths, git, type GitOptions, listTree } from '../../workspace/git/git.js';
import { draftOf } from '../merging/children.js';
import type { MergeContext } from '../merging/train.js';
import { barOnHead, type OnHead } from './bar.js';
import { type MergedHead, mergeIntoHead, type ToMerge } from './merge.js';
import { sourceOf, type Tips } from './tips.js';

// The first draft of a follow-up: what the pull request's branch has now.

export interface Wanted extends ToMerge, Pick<OnHead, 'hasNotes'> {
  unfinished: Unfinished | null;
}

/** A loop's work that the branch cannot get as a commit. */
export interface Unfinished extends Pick<Given, 'merges'> {
  changes: Changes;
  /** What `changes` are changes in. */
  base: string;
  /** The commit that it was to go on. */
  onTopOf: string;
}

export function unfinishedOf(loop: LoopRecord, changes: Changes): Unfinished {
  const { commit: base } = sourceOf(loop);
  const { onTopOf, merges } = loop.spec.contract.given ?? {};
  return { changes, base, onTopOf: onTopOf ?? base, merges };
}

export interface FollowUpDraft {
  source: RepoSource;
  given: Given;
  changes: Changes;
  bar: Bar;
  /** The guarded paths that need no new permission. */
  allowed: string[];
  warnings: string[];
}

export async function draftOnHead(context: MergeContext, tips: Tips, wanted: Wanted): Promise<FollowUpDraft> {
  const { history, head, target, pr } = tips;
  const { last, unfinished } = wanted;
  const { top, open } = await mergeIntoHead(context, tips, wanted);
  const tree = open?.tree ?? top;
  const base = await git(['merge-base', target, top, ...(open ? [open.commit] : [])], { ...history, allow: [1] });
  if (!base) throw new InputError(`${pr.head} and ${pr.onto} have no commit in common.`);
  const source = { ...sourceOf(last), commit: base };
  const merged = await draftOf(context, history, source, tree);
  if (merged.files.length === 0 && !open) throw new InputError(`${pr.onto} has all that ${pr.head} changes.`);

  const { bar, allowed } = await barOnHead(context, tips, { ...wanted, top, open, source, changes: merged });
  const carried = unfinished && (await carryOver(history, unfinished, { base, top, open, merged }));
  const given: Given = {
    label: `the pull request at ${short(head)}`,
    head,
    onTopOf: top,
    merges: open ? { commit: open.commit, subject: open.subject } : undefined,
    isCommitted: !open && !carried,
    committed: blobsOf(merged.files),
    isForeign: true,
    // Of a binary file, git keeps the target's side. That may leave no change to judge.
    isUnfinished: merged.files.length === 0 || carried ? true : undefined,
  };
  const changes = carried?.changes ?? merged;
  // What the last writer has done to an allowed file since is a new change.
  const stillAllowed = changes.files.filter(oneOf(merged.files)).filter(({ path }) => allowed.includes(path));
  const { mayFail } = await barOf(context.db, last);
  return {
    source,
    given,
    changes,
    bar: { ...bar, mayFail },
    allowed: stillAllowed.map(({ path }) => path),
    warnings: carried?.warnings ?? [],
  };
}

/** Keeps a writer's unfinished work in each file that has not changed beneath it. */
async function carryOver(
  history: GitOptions,
  { changes, base, onTopOf, merges }: Unfinished,
  now: MergedHead & { base: string; merged: Changes },
): Promise<{ changes: Changes; warnings: string[] }> {
  const differing = (a: string, b: string): Promise<string[]> => changedPaths(history, a, b);
  // A conflict whose two sides are as they were keeps its resolution.
  const beneath =
    merges && now.open
      ? [...(await differing(onTopOf, now.top)), ...(await differing(merges.commit, now.open.commit))]
      : await differing(onTopOf, now.open?.tree ?? now.top);
  const moved = new Set([...beneath, ...(await differing(base, now.base))]);
  const before = await listTree(history.cwd, onTopOf, true);
  const lost = changes.files.filter(({ path, file }) => moved.has(path) && file?.blob !== before.get(path)?.blob);
  const kept = merge(
    only(now.merged, ({ path }) => moved.has(path)),
    only(changes, ({ path }) => !moved.has(path)),
  );
  const paths = some(lost.map(({ path }) => path));
  const warning = `The pull request has since changed ${paths}, so the last draft's edits there are left out.`;
  return { changes: kept, warnings: lost.length > 0 ? [warning] : [] };
}
