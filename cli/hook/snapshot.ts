import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../../lib/common/errors.js';
import { type Disk, hashOf } from '../../lib/workspace/disk/disk.js';
import { stageWorkingTree } from '../../lib/workspace/git/changes.js';
import { compare, WORKING_TREE } from '../../lib/workspace/git/compare.js';
import { git } from '../../lib/workspace/git/git.js';
import { headOf, isAncestor, userGit } from '../../lib/workspace/git/repository.js';

// Tells from git what a turn has done to a checkout.

export interface Snapshot {
  /** Empty where there is no commit yet. */
  head: string;
  /** A hash of all that a review would read. */
  content: string;
  /** A hash of how that differs from `head`. */
  uncommitted: string;
}

export function snapshotOf(disk: Disk, root: string): Promise<Snapshot> {
  return disk.withScratch(async (scratch) => {
    const [head, { tree, options }, inSubmodules] = await Promise.all([
      headOf(root),
      stageWorkingTree(root, scratch),
      existsSync(join(root, '.gitmodules'))
        ? userGit(root, ['submodule', '-q', 'foreach', '--recursive', 'git diff-index -p HEAD'])
        : '',
    ]);
    const edits = head ? await git(['diff-tree', '-r', head, tree], options) : tree;
    return { head, content: hashOf(tree, inSubmodules), uncommitted: hashOf(edits, inSubmodules) };
  });
}

/** To switch branches or to pull is no work, nor is it to commit what was there already. */
export async function hasWorked(root: string, before: Snapshot, now: Snapshot, sinceMs: number): Promise<boolean> {
  if (before.content === now.content) return false;
  if (before.uncommitted !== now.uncommitted) return true;
  return (await commitsSince(root, now.head, [before.head], sinceMs)).length > 0;
}

/** The commits of `head` that are no older than that and that none of `known` has, oldest first, each with its parent. */
async function commitsSince(root: string, head: string, known: string[], sinceMs: number): Promise<string[][]> {
  const flags = [
    '--reverse',
    '--first-parent',
    '--parents',
    '--ignore-missing',
    `--max-age=${Math.floor(sinceMs / 1000)}`,
  ];
  const listing = await userGit(root, ['rev-list', ...flags, head, '--not', ...known.filter(Boolean), '--']);
  return listing === '' ? [] : listing.split('\n').map((line) => line.split(' '));
}

interface Past {
  /** The heads from before the turn. */
  known: string[];
  sinceMs: number;
  /** `base` is set where the checkout has work that was not approved. */
  earlier?: { seen: Snapshot; base: string | null };
}

/**
 * The commit to review against, where the target will not do because it has the agent's own commits: after a push, or on
 * the default branch of a repository with no remote.
 */
export async function baseOf(disk: Disk, root: string, { known, sinceMs, earlier }: Past): Promise<string | undefined> {
  const usual = await compare(disk, { location: root, host: hostname() }, WORKING_TREE).catch((error: unknown) => {
    if (error instanceof InputError) return null;
    throw error;
  });
  const trusted = usual?.base ?? (await headOf(root));
  if (trusted === '') throw new InputError(`${root} has no commit yet to compare the work with.`);
  const hasCommits = earlier?.base && earlier.base !== earlier.seen.head;
  if (hasCommits && (await isAncestor({ cwd: root, asUser: true }, earlier.seen.head, trusted)))
    return earlier.base ?? undefined;
  const [oldest] = known.length > 0 ? await commitsSince(root, trusted, known, sinceMs) : [];
  if (!oldest) return usual ? undefined : trusted;
  if (oldest[1] === undefined) throw new InputError('It made the first commit, which has nothing to be compared with.');
  return oldest[1];
}
