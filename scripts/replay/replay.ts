import { InputError, type Loop, type LoopHandle } from '../../client/index.js';
import { firstLine } from '../../lib/common/text.js';
import { Disk } from '../../lib/disk/disk.js';
import type { Playground } from '../chaos/playground.js';
import { type Commit, pathsBetween } from './history.js';
import type { Bar } from './options.js';
import { playOwner } from './owner.js';
import { approvedOutcome, baseStateOf, type Outcome, type Result, unapprovedOutcome } from './result.js';
import { writerOf } from './writer.js';

type Ending = Omit<Result, 'commit' | 'title' | 'durationMs'>;

/** Runs one commit through a loop of one round, from its first parent. */
export async function replay(playground: Playground, clone: string, commit: Commit, bar: Bar): Promise<Result> {
  const startedMs = Date.now();
  const task = commit.message || 'A commit with no message';
  const writer = await writerOf(playground.folder, clone, commit);
  const ending = await playground.countersign
    .start({ ...bar, task, repo: clone, base: commit.parent, writer, maxRounds: 1 })
    .then((handle) => finish(handle, clone, commit), notStarted);
  await clearCache(playground);
  return { commit: commit.hash, title: firstLine(task, 60), ...ending, durationMs: Date.now() - startedMs };
}

async function finish(handle: LoopHandle, clone: string, commit: Commit): Promise<Ending> {
  const { loop, acts } = await playOwner(handle);
  // An escalated or waiting loop stays open, and would go on using its cache.
  if (loop.open) await handle.cancel();
  const round = loop.rounds.at(-1);
  const outcome = await outcomeOf(loop, clone, commit);
  return { base: baseStateOf(loop), acts, outcome, dropped: round?.dropped ?? [], retired: round?.retired ?? [] };
}

/** Compares the delivered commit with the real one. Only the status is taken from the loop's own account. */
async function outcomeOf(loop: Loop, clone: string, commit: Commit): Promise<Outcome> {
  if (loop.status !== 'approved' || loop.commit === null) return unapprovedOutcome(loop);
  const fromReal = await pathsBetween(clone, commit.hash, loop.commit);
  const fromBase = await pathsBetween(clone, commit.parent, loop.commit);
  return approvedOutcome(fromReal, fromBase);
}

/** One base may be refused, say for having no tests yet, while the others can still be replayed. */
function notStarted(error: unknown): Ending {
  if (!(error instanceof InputError)) throw error;
  const detail = error.message;
  const outcome: Outcome = { kind: 'not-approved', status: 'not started', reason: null, detail, findings: [] };
  return { base: 'unjudged', acts: [], outcome, dropped: [], retired: [] };
}

/** Each base has installed dependencies of its own, and no later commit uses them. */
async function clearCache({ settings }: Playground): Promise<void> {
  const disk = new Disk(settings.home);
  await disk.clearCache(Date.now(), () => false);
  await disk.close();
}
