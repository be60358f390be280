import { InputError } from '../../common/errors.js';
import { short, some } from '../../common/text.js';
import { type AcceptedDraft, type Bar, BASE_ONLY, earnedBy } from '../../judging/bar.js';
import { barOf } from '../../ledger/bars.js';
import type { LoopRecord } from '../../ledger/loops.js';
import type { Given } from '../../spec/contract.js';
import type { RepoSource } from '../../spec/spec.js';
import {
  blobsOf,
  type Changes,
  type FileChange,
  isSameChange,
  merge,
  NO_CHANGES,
  only,
} from '../../workspace/draft.js';
import { git, type GitOptions, listTree, splitNul } from '../../workspace/git/git.js';
import { isAncestor } from '../../workspace/git/repository.js';
import { committerOf, makeCommit } from '../../workspace/git/sign.js';
import { draftOf } from '../merging/children.js';
import { type MergedTree, mergeTrees } from '../merging/commits.js';
import { mergedResultOf } from '../merging/merged-bar.js';
import { keepAsBase } from '../merging/refs.js';
import type { MergeContext } from '../merging/train.js';
import { hasHeadMoved, type LastResult, sourceOf, type Tips } from './tips.js';

// The first draft of a follow-up: what the pull request's branch has now, with the bar that its earlier result has set.

export interface Wanted {
  /** The loop that it goes on from. */
  last: LoopRecord;
  result: LastResult | null;
  mergesTarget: boolean;
  /** Whether somebody has asked for a change, which may be to take a part of the work out. */
  hasNotes: boolean;
  /** Work of `last` that no commit has, and the commit that it was to go on. */
  unfinished: { changes: Changes; onTopOf: string } | null;
}

export interface FollowUpDraft {
  source: RepoSource;
  given: Given;
  changes: Changes;
  bar: Bar;
  /** The guarded paths that are as a person has allowed them. */
  allowed: string[];
  warnings: string[];
}

export async function draftOnHead(context: MergeContext, tips: Tips, wanted: Wanted): Promise<FollowUpDraft> {
  const { history, head, target, pr } = tips;
  const { last, result, unfinished } = wanted;
  const { top, open } = await mergeIntoHead(context, tips, wanted);
  const tree = open?.tree ?? top;
  const base = await git(['merge-base', target, top, ...(open ? [open.commit] : [])], { ...history, allow: [1] });
  if (!base) throw new InputError(`${pr.head} and ${pr.onto} have no commit in common.`);
  const source = { ...sourceOf(last), commit: base };
  const merged = await draftOf(context, history, source, tree);
  if (merged.files.length === 0 && !open) throw new InputError(`${pr.onto} has all that ${pr.head} changes.`);

  const conflicted = open?.conflicts.filter((path) => !open.relocated.includes(path)) ?? [];
  const own = { changes: merged, beforeMerge: open ? await filesAt(context, history, source, top, conflicted) : null };
  const hasOthers = await hasHeadMoved(tips, result);
  const below = result && (hasOthers ? await onBase(context, history, source, result.commit) : own);
  const earned = result && below && (await mergedResultOf(context.db, result.judgedBy, below.changes));
  const accepted: AcceptedDraft[] = [
    ...(earned ? [{ label: result.label, ...asAccepted(below), ...earnedBy(earned.gate) }] : []),
    ...(hasOthers ? [{ label: `the commit ${short(head)}`, ...asAccepted(own), gained: null, retired: [] }] : []),
  ];
  const ofResult = new Map(below?.changes.files.map((change) => [change.path, change]));
  const isAsDelivered = (change: FileChange): boolean =>
    !conflicted.includes(change.path) && isSameChange(change, ofResult.get(change.path) ?? { path: '', file: null });
  // Only a person can accept that a follow-up takes out what nobody has asked it to, and never what others have brought.
  const kept = merged.files.filter((change) => !wanted.hasNotes || (result !== null && !isAsDelivered(change)));
  const bar: Bar = {
    ...BASE_ONLY,
    accepted,
    blobs: new Map([below, own].flatMap((one) => [...(one?.changes.blobs ?? []), ...(one?.beforeMerge?.blobs ?? [])])),
    mayFail: (await barOf(context.db, last)).mayFail,
    conflicts: conflicted.map((path) => ({ path, change: merged.files.find((one) => one.path === path) ?? null })),
    work: [...new Set([...kept.map(({ path }) => path), ...conflicted])].filter(
      (path) => !earned?.lockfiles.includes(path),
    ),
  };

  const carried =
    unfinished && (await carryOver(history, unfinished, { from: sourceOf(last).commit, base, tree, merged }));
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
  const delivered = new Set(merged.files.filter(isAsDelivered).map(({ path }) => path));
  const allowed = earned?.allowed.filter((path) => delivered.has(path)) ?? [];
  const changes = carried?.changes ?? merged;
  const isAsMerged = (path: string): boolean =>
    changes.files.some((one) => merged.files.some((other) => other.path === path && isSameChange(one, other)));
  return { source, given, changes, bar, allowed: allowed.filter(isAsMerged), warnings: carried?.warnings ?? [] };
}

interface OpenMerge extends MergedTree {
  commit: string;
  subject: string;
}

/** Merges a result that was never pushed, and then the target. It stops at a conflict, which is for a writer. */
async function mergeIntoHead(
  { repository }: MergeContext,
  { history, head, target, pr }: Tips,
  { last, result, mergesTarget }: Wanted,
): Promise<{ top: string; open: OpenMerge | null }> {
  const others = [
    ...(result?.isUnpushed ? [{ commit: result.commit, subject: `Merge ${result.label} into ${pr.head}` }] : []),
    ...(mergesTarget ? [{ commit: target, subject: `Merge ${pr.onto} into ${pr.head}` }] : []),
  ];
  let top = head;
  let open: OpenMerge | null = null;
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

/** A commit's changes on a base and, where those conflict, its own form of the files. */
interface Merged {
  changes: Changes;
  beforeMerge: Changes | null;
}

function asAccepted({ changes, beforeMerge }: Merged): Pick<AcceptedDraft, 'changes' | 'beforeMerge'> {
  return { changes: changes.files, ...(beforeMerge && { beforeMerge: beforeMerge.files }) };
}

async function onBase(context: MergeContext, history: GitOptions, source: RepoSource, commit: string): Promise<Merged> {
  const { tree, conflicts } = await mergeTrees(history, source.commit, commit);
  return {
    changes: await draftOf(context, history, source, tree),
    beforeMerge: conflicts.length > 0 ? await filesAt(context, history, source, commit, conflicts) : null,
  };
}

/** What a commit has done to these paths since it left the base's line. */
async function filesAt(
  context: MergeContext,
  history: GitOptions,
  source: RepoSource,
  commit: string,
  paths: string[],
): Promise<Changes> {
  if (paths.length === 0) return NO_CHANGES;
  const fork = await git(['merge-base', source.commit, commit], history);
  return only(await draftOf(context, history, { ...source, commit: fork }, commit), ({ path }) => paths.includes(path));
}

/** Keeps a writer's unfinished work in each file that has not changed beneath it. */
async function carryOver(
  history: GitOptions,
  { changes, onTopOf }: NonNullable<Wanted['unfinished']>,
  now: { from: string; base: string; tree: string; merged: Changes },
): Promise<{ changes: Changes; warnings: string[] }> {
  const differing = async (a: string, b: string): Promise<string[]> =>
    splitNul(await git(['diff-tree', '-r', '-z', '--name-only', '--no-renames', a, b], history));
  const moved = new Set([...(await differing(onTopOf, now.tree)), ...(await differing(now.from, now.base))]);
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
