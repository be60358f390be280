import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError, type Loop, type LoopHandle } from '../../client/index.js';
import { firstLine } from '../../lib/common/text.js';
import { Disk } from '../../lib/workspace/disk/disk.js';
import { asksLast } from '../../lib/views/loop.js';
import { changedPaths, git, gitBytes, splitNul } from '../../lib/workspace/git/git.js';
import type { Playground } from '../chaos/playground.js';
import type { Bar } from './options.js';
import { approvedOutcome, baseStateOf, type Outcome, type Result, unapprovedOutcome } from './report.js';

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
  const asksFirst = await handle.wait().then((first) => first.request !== null && !asksLast(first));
  const { loop, acts } = await playOwner(handle);
  // An escalated or waiting loop stays open, and would go on using its cache.
  if (loop.open) await handle.cancel();
  const round = loop.rounds.at(-1);
  const outcome = await outcomeOf(loop, clone, commit);
  return {
    base: baseStateOf(loop),
    acts,
    asksFirst,
    outcome,
    dropped: round?.dropped ?? [],
    retired: round?.retired ?? [],
  };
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

interface Commit {
  hash: string;
  /** The first parent. */
  parent: string;
  message: string;
}

export async function resolveCommit(repo: string, ref: string): Promise<string> {
  if (!existsSync(repo)) throw new InputError(`There is no folder ${repo}. Give --repo the path of a repository.`);
  try {
    return await git(['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`], { cwd: repo, asUser: true });
  } catch (error) {
    throw new InputError(`${repo} is not a repository with the commit "${ref}".`, { cause: error });
  }
}

/** Loops deliver branches, so they get a repository of their own. Gives its path. */
export async function cloneInto(folder: string, repo: string, head: string): Promise<string> {
  const clone = join(folder, 'clone.git');
  const format = await git(['rev-parse', '--show-object-format'], { cwd: repo, asUser: true });
  await git(['init', '--bare', '--initial-branch=main', `--object-format=${format}`, clone], { cwd: folder });
  // Fetched by its hash, since `git clone` takes only what the branches hold.
  const root = await git(['rev-parse', '--absolute-git-dir'], { cwd: repo, asUser: true });
  await git(['fetch', '--no-tags', '--update-shallow', root, `${head}:refs/heads/main`], { cwd: clone, asUser: true });
  await git(['config', 'user.name', 'Owner'], { cwd: clone });
  await git(['config', 'user.email', 'owner@example.com'], { cwd: clone });
  return clone;
}

/** Newest first. Of the last `count`, a commit that has no parent or changes nothing is left out. */
export async function lastCommits(clone: string, head: string, count: number): Promise<Commit[]> {
  const log = await git(['log', '-z', '--first-parent', `--max-count=${count}`, '--format=%H %P%n%B', head], {
    cwd: clone,
  });
  const commits: Commit[] = [];
  for (const entry of splitNul(log)) {
    const [hashes = '', ...lines] = entry.split('\n');
    const [hash = '', parent] = hashes.split(' ');
    if (!parent) continue;
    const changed = await pathsBetween(clone, parent, hash);
    if (changed.length > 0) commits.push({ hash, parent, message: lines.join('\n').trim() });
  }
  return commits;
}

/** The paths whose content or mode differs between two commits. */
async function pathsBetween(clone: string, from: string, to: string): Promise<string[]> {
  return changedPaths({ cwd: clone }, from, to);
}

const EXIT_GIVE_UP = 76;

/**
 * Gives a `command:` writer that makes exactly this commit's change. The sandbox hides the repository but shows a
 * script that is run by its absolute path, so the patch travels inside the script.
 */
async function writerOf(folder: string, clone: string, { parent, hash }: Commit): Promise<string> {
  const patch = await gitBytes(['diff-tree', '--patch', '--binary', parent, hash], { cwd: clone });
  const script = [
    // A patch that does not apply never will, so the writer gives up and is not tried again.
    `base64 --decode <<'END-OF-PATCH' | git apply --whitespace=nowarn 2>&1 || exit ${EXIT_GIVE_UP}`,
    patch.toString('base64'),
    'END-OF-PATCH',
  ];
  const path = join(folder, 'writer.sh');
  await writeFile(path, `${script.join('\n')}\n`);
  return `command:bash '${path}'`;
}

export type OwnerAct = 'allow' | 'ship';

const OWNER = { as: 'owner@example.com' };

/** Allows a request and then ships a passing draft, each at most once. Returns the loop's state after that. */
async function playOwner(handle: LoopHandle): Promise<{ loop: Loop; acts: OwnerAct[] }> {
  const acts: OwnerAct[] = [];
  let loop = await handle.wait();
  if (waitsFor(loop, 'permission')) {
    await handle.allow(OWNER);
    acts.push('allow');
    loop = await handle.wait();
  }
  if (waitsFor(loop, 'ship')) {
    await handle.ship(OWNER);
    acts.push('ship');
    loop = await handle.wait();
  }
  return { loop, acts };
}

function waitsFor(loop: Loop, reason: string): boolean {
  return loop.status === 'waiting' && loop.reason === reason;
}
