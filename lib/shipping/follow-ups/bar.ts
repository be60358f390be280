import { short } from '../../common/text.js';
import { type AcceptedDraft, type Bar, BASE_ONLY, type Conflict, earnedBy } from '../../judging/bar.js';
import type { RepoSource } from '../../spec/spec.js';
import { type Changes, contentOf, isSameChange, merge, NO_CHANGES, only } from '../../workspace/draft.js';
import { attributesIn } from '../../workspace/git/changes.js';
import { git, type GitOptions } from '../../workspace/git/git.js';
import { leftoverMarkers } from '../../workspace/git/markers.js';
import { draftOf, withAncestors } from '../merging/children.js';
import { mergeTrees } from '../merging/commits.js';
import { mergedResultOf } from '../merging/merged-bar.js';
import type { MergeContext } from '../merging/train.js';
import type { MergedHead } from './merge.js';
import { hasHeadMoved, type LastResult, type Tips } from './tips.js';

// The bar of a follow-up. The last result and other people's commits are each an accepted draft, on the new base.

export interface OnHead extends MergedHead {
  source: RepoSource;
  /** What the merged head changes in that base. */
  changes: Changes;
  result: LastResult | null;
  /** Whether somebody has asked for a change, which may be to take a part of the work out. */
  hasNotes: boolean;
}

/** `allowed` are the guarded paths that are as a person has allowed them, but for what the target has changed. */
export async function barOnHead(
  context: MergeContext,
  tips: Tips,
  onHead: OnHead,
): Promise<{ bar: Bar; allowed: string[] }> {
  const { history, head } = tips;
  const { top, open, source, changes, result, hasNotes } = onHead;
  const conflicted = open?.conflicts.filter((path) => !open.relocated.includes(path)) ?? [];
  const whole = { changes, beforeMerge: open && (await filesAt(context, history, source, top, conflicted)) };
  const hasOthers = await hasHeadMoved(tips, result);
  const ours = result && (hasOthers ? await onBase(context, history, source, result.commit) : whole);
  const earned = result && ours && (await mergedResultOf(context.db, result.judgedBy, ours.changes));
  const replaced = hasOthers ? await replacedAt(context, history, onHead, conflicted) : NO_CHANGES;
  const ofOthers = {
    ...asAccepted(whole),
    isOthers: true as const,
    replaced: replaced.files,
    gained: null,
    retired: [],
  };
  const accepted: AcceptedDraft[] = [
    ...(earned ? [{ label: result.label, ...asAccepted(ours), ...earnedBy(earned.gate) }] : []),
    ...(hasOthers ? [{ label: `the commit ${short(head)}`, ...ofOthers }] : []),
  ];

  const now = new Map(changes.files.map((change) => [change.path, change]));
  const asDelivered = new Set(
    (ours?.changes.files ?? [])
      .filter((change) => isSameChange(change, now.get(change.path) ?? { path: '', file: null }))
      .map(({ path }) => path)
      .filter((path) => !conflicted.includes(path)),
  );
  // A note may ask to take our own work out again. For all else that takes a person.
  const isWork = (path: string): boolean => !(hasNotes && asDelivered.has(path)) && !earned?.lockfiles.includes(path);
  const marked = hasOthers ? await markersLeftIn(context, history, onHead, whole, ours) : [];
  const bar: Bar = {
    ...BASE_ONLY,
    accepted,
    blobs: new Map(
      [ours?.changes, ours?.beforeMerge, changes, whole.beforeMerge, replaced].flatMap((one) => [
        ...(one?.blobs ?? []),
      ]),
    ),
    conflicts: [...marked, ...conflicted.map((path) => ({ path, change: now.get(path) ?? null }))],
    work: [...new Set([...now.keys(), ...conflicted])].filter(isWork),
  };
  const allowed = earned?.allowed.filter((path) => asDelivered.has(path)) ?? [];
  return { bar: await withAncestors(context, { history, source }, open, bar), allowed };
}

/** A commit's changes on a base and, where those conflict, its own form of the files. */
interface Merged {
  changes: Changes;
  beforeMerge: Changes | null;
}

function asAccepted({ changes, beforeMerge }: Merged): Pick<AcceptedDraft, 'changes' | 'beforeMerge'> {
  return { changes: changes.files, ...(beforeMerge && { beforeMerge: beforeMerge.files }) };
}

/** Conflict markers that other people have committed fail the gate, as in any given draft. */
async function markersLeftIn(
  { disk }: MergeContext,
  history: GitOptions,
  { top, source, open }: OnHead,
  whole: Merged,
  ours: Merged | null,
): Promise<Conflict[]> {
  const delivered = merge(ours?.changes ?? NO_CHANGES, ours?.beforeMerge ?? NO_CHANGES);
  const committed = merge(
    only(whole.changes, ({ path }) => !open?.conflicts.includes(path)),
    whole.beforeMerge ?? NO_CHANGES,
  );
  const found = await leftoverMarkers(committed, {
    async earlierForms(path) {
      const inBase = await git(['cat-file', 'blob', `${source.commit}:${path}`], { ...history, allow: [128] });
      const file = delivered.files.find((one) => one.path === path)?.file;
      return [Buffer.from(inBase), ...(file ? [contentOf(delivered, file.blob)] : [])];
    },
    attributesOf: (paths) => attributesIn(disk, history, top, paths),
  });
  return found.map((one) => ({ ...one, change: null }));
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

/** These paths as the last result has them, or else as the branch began with them, where its head differs. */
async function replacedAt(
  context: MergeContext,
  history: GitOptions,
  { top, source, result }: OnHead,
  paths: string[],
): Promise<Changes> {
  if (paths.length === 0) return NO_CHANGES;
  const earlier = result?.commit ?? (await git(['merge-base', source.commit, top], history));
  return only(await draftOf(context, history, { ...source, commit: top }, earlier), ({ path }) => paths.includes(path));
}
