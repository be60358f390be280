import type { Disk } from '../disk/disk.js';
import type { GitOptions } from '../git/git.js';
import { historyOf } from '../git/history.js';
import type { Repository } from '../git/repository.js';
import { isAncestor } from '../git/whereabouts.js';
import type { Db } from '../ledger/ledger.js';
import { loopOf, type LoopRecord } from '../ledger/loops.js';
import { repairsOf } from '../ledger/relatives.js';
import { replacedBy } from '../types/contract.js';
import { whyUnfiltered } from './filters.js';
import { pick, type Picked, type Result } from './pick.js';

/** What it takes to put results on top of one another. */
export interface MergeContext {
  db: Db;
  disk: Disk;
  repository: Repository;
  /** The branch that the results are meant for. */
  target: string | undefined;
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
  parts: Part[];
  /** The first loop that did not merge. Those after it were not tried. */
  conflict: (Part & Exclude<Picked, { commit: string }>) | null;
  /** Why the next loop cannot be merged at all, where that is what stopped it. */
  refusal?: string;
}

export function resultOf({ id, spec: { source }, commit }: LoopRecord): Result {
  if (source.kind !== 'repo' || !commit) throw new Error(`The loop ${id} has no commit.`);
  return { base: source.commit, commit };
}

/** Each loop comes after those that it builds on, and once. */
export function withPredecessors(loops: Pick<LoopRecord, 'id' | 'spec'>[]): string[] {
  return [...new Set(loops.flatMap(({ id, spec }) => [...(spec.builtOn ?? []), id]))];
}

/** Puts loops' results onto `head` in order, up to the first conflict. `below` are the loops that `head` has. */
export async function buildTrain(context: MergeContext, head: string, below: string[], ids: string[]): Promise<Train> {
  const { db, disk, repository, signal } = context;
  const candidates: { loop: LoopRecord; repairs: LoopRecord[] }[] = [];
  for (const id of ids) candidates.push({ loop: await loopOf(db, id), repairs: await repairsOf(db, id) });
  const commits = candidates.flatMap(({ loop, repairs }) => [loop, ...repairs]).map((one) => resultOf(one).commit);
  const history = { ...(await historyOf(disk, repository, [head, ...commits])), signal };

  const train: Train = { history, commit: head, parts: [], conflict: null };
  for (const { loop, repairs } of candidates) {
    const had = [...below, ...train.parts.map(({ id }) => id)];
    const part = { id: loop.id, judgedBy: (await repairThatFits(context, train, had, repairs)) ?? loop };
    const { base, commit } = resultOf(part.judgedBy);
    const picked = await pick(history, train.commit, { base, commit });
    const merged = 'commit' in picked ? picked.commit : picked.tree;
    const isMerge = merged !== commit && merged !== train.commit;
    const refusal = isMerge && (await whyUnfiltered(disk, history, { base, sides: [commit, train.commit], merged }));
    if (refusal) return { ...train, refusal };
    if (!('commit' in picked)) return { ...train, conflict: { ...part, ...picked } };
    train.commit = picked.commit;
    train.parts.push(part);
  }
  return train;
}

/** A repair was judged on top of certain results, so it serves only where those are. */
async function repairThatFits(
  context: MergeContext,
  train: Train,
  had: string[],
  repairs: LoopRecord[],
): Promise<LoopRecord | null> {
  for (const repair of repairs) {
    const { contract, target } = repair.spec;
    const after = replacedBy(contract)?.after ?? [];
    const hasSameResults = target === context.target && after.length > 0 && after.every((id) => had.includes(id));
    if (hasSameResults || (await isAncestor(train.history, resultOf(repair).base, train.commit))) return repair;
  }
  return null;
}
