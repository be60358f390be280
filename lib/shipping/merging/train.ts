import { some } from '../../common/text.js';
import type { Db } from '../../ledger/ledger.js';
import { loopsOf, type LoopRecord } from '../../ledger/loops.js';
import { repairsOf } from '../../ledger/relatives.js';
import { replacedBy } from '../../spec/contract.js';
import type { Committing } from '../../spec/spec.js';
import type { Disk } from '../../workspace/disk/disk.js';
import { attributesIn } from '../../workspace/git/changes.js';
import { historyOf } from '../../workspace/git/compare.js';
import { changedPaths, type GitOptions } from '../../workspace/git/git.js';
import { isAncestor, type Repository } from '../../workspace/git/repository.js';
import { type Committer, committerOf } from '../../workspace/git/sign.js';
import type { Conflicted } from './commits.js';
import { pick } from './pick.js';
import type { Result } from './presence.js';
import { recommit } from './recommit.js';

/** What it takes to put results on top of one another. */
export interface MergeContext {
  db: Db;
  disk: Disk;
  repository: Repository;
  /** The branch that the results are meant for. */
  target: string | undefined;
  /** What the user's git said as the landing or the plan began. */
  committing?: Committing;
  /** Set where nothing that is merged is kept, so that no signer is asked. */
  isPreview?: true;
  signal?: AbortSignal;
}

/** A loop to be stacked, and the one whose commit stands for it: itself, or a repair of it. */
export interface Part {
  id: string;
  judgedBy: LoopRecord;
}

export interface Train {
  history: GitOptions;
  commit: string;
  /** Each with the commit that the train had just after it. */
  parts: (Part & { commit: string })[];
  /** The first loop that did not merge. Those after it were not tried. */
  conflict: (Part & Conflicted) | null;
  /** Why the next loop cannot be merged at all, where that is what stopped it. */
  refusal?: string;
}

export function resultOf(loop: LoopRecord): Result {
  if (!loop.commit) throw new Error(`The loop ${loop.id} has no commit.`);
  return { base: baseOf(loop), commit: loop.commit };
}

export function baseOf({ id, spec: { source } }: LoopRecord): string {
  if (source.kind !== 'repo') throw new Error(`The loop ${id} has no base in git.`);
  return source.commit;
}

/** Each loop comes after those that it builds on, and once. */
export function withPredecessors(loops: Pick<LoopRecord, 'id' | 'spec'>[]): string[] {
  return [...new Set(loops.flatMap(({ id, spec }) => [...(spec.builtOn ?? []), id]))];
}

/** Puts loops' results onto `head` in order, up to the first conflict. `below` are the loops that `head` has. */
export async function buildTrain(context: MergeContext, head: string, below: string[], ids: string[]): Promise<Train> {
  const { db, disk, repository, committing, signal } = context;
  const repairsOfEach = await repairsOf(db, ids);
  const candidates = (await loopsOf(db, ids)).map((loop) => ({ loop, repairs: repairsOfEach.get(loop.id) ?? [] }));
  const commits = candidates.flatMap(({ loop, repairs }) => [loop, ...repairs]).map((one) => resultOf(one).commit);
  const history = { ...(await historyOf(disk, repository, [head, ...commits])), signal };

  const train: Train = { history, commit: head, parts: [], conflict: null };
  const committers = new Map<string, Committer>();
  const committerFor = async ({ spec: { author } }: LoopRecord): Promise<Committer> => {
    const key = JSON.stringify(author);
    const committer = committers.get(key) ?? (await committerOf(history, { author, committing }));
    committers.set(key, committer);
    return committer;
  };
  const had = [...below];
  for (const { loop, repairs } of candidates) {
    const part = { id: loop.id, judgedBy: (await repairThatFits(context, train, had, repairs)) ?? loop };
    const { base, commit } = resultOf(part.judgedBy);
    const picked = await pick(history, train.commit, { base, commit });
    const merged = 'commit' in picked ? picked.commit : picked.tree;
    const isMerge = merged !== commit && merged !== train.commit;
    const refusal = isMerge && (await whyUnfiltered(disk, history, { base, sides: [commit, train.commit], merged }));
    if (refusal) return { ...train, refusal };
    if (!('commit' in picked)) return { ...train, conflict: { ...part, ...picked } };
    const added = { from: train.commit, to: picked.commit };
    train.commit = context.isPreview ? added.to : await recommit(history, added, await committerFor(loop));
    train.parts.push({ ...part, commit: train.commit });
    had.push(loop.id);
  }
  return train;
}

/** A repair was judged on top of certain results, so it serves only where those are. */
export async function repairThatFits(
  context: MergeContext,
  onto: Pick<Train, 'history' | 'commit'>,
  had: string[],
  repairs: LoopRecord[],
): Promise<LoopRecord | null> {
  for (const repair of repairs) {
    const { contract, target } = repair.spec;
    const after = replacedBy(contract)?.after ?? [];
    const hasSameResults = target === context.target && after.length > 0 && after.every((id) => had.includes(id));
    if (hasSameResults || (await isAncestor(onto.history, baseOf(repair), onto.commit))) return repair;
  }
  return null;
}

// Git merges files as they are stored.
// If one side adds a filter such as git-crypt's, the other side's files stay plain text.

export interface Merge {
  base: string;
  sides: [string, string];
  merged: string;
}

/** Why a merge would commit files unfiltered. Null if each side's files keep the filter that they were stored with. */
async function whyUnfiltered(disk: Disk, history: GitOptions, { base, sides, merged }: Merge): Promise<string | null> {
  if ((await changedPaths(history, ...sides, '--', ':(top,glob)**/.gitattributes')).length === 0) return null;

  const affected = new Set<string>();
  for (const side of sides) {
    const paths = await changedPaths(history, '--diff-filter=d', base, side);
    const [before, after] = [
      await filtersOf(disk, history, side, paths),
      await filtersOf(disk, history, merged, paths),
    ];
    for (const [i, path] of paths.entries()) if (before[i] !== after[i]) affected.add(path);
  }
  if (affected.size === 0) return null;
  return `In the merge, .gitattributes gives another git filter to ${some([...affected])}, and nothing is committed unfiltered.`;
}

/** The filter of each path, by the attributes of a tree. */
async function filtersOf(disk: Disk, history: GitOptions, tree: string, paths: string[]): Promise<string[]> {
  const attributes = await attributesIn(disk, history, tree, paths);
  return paths.map((path) => attributes.get(path)?.get('filter') ?? '');
}
