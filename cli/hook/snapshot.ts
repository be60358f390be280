import { existsSync, lstatSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../../lib/common/errors.js';
import { hashOf } from '../../lib/common/hash.js';
import type { Disk } from '../../lib/workspace/disk/disk.js';
import { stageWorkingTree } from '../../lib/workspace/git/changes.js';
import { compare, WORKING_TREE } from '../../lib/workspace/git/compare.js';
import { git } from '../../lib/workspace/git/git.js';
import { hiddenEdits } from '../../lib/workspace/git/hidden-edits.js';
import { headOf, userGit } from '../../lib/workspace/git/repository.js';
import { heldBy, type Unapproved } from './unapproved.js';

// Tells from git what a turn has done to a checkout.

export interface Snapshot {
  /** Empty where there is no commit yet. */
  head: string;
  /** A hash of all that a review would read. */
  content: string;
  /** A hash of how that differs from `head`. */
  uncommitted: string;
  isClean: boolean;
  /** Empty where HEAD is detached. */
  branch: string;
}

export function snapshotOf(disk: Disk, root: string): Promise<Snapshot> {
  return disk.withScratch(async (scratch) => {
    const [branch, hidden, head, { tree, options }, inSubmodules] = await Promise.all([
      userGit(root, ['branch', '--show-current']),
      hiddenEdits(disk, root),
      headOf(root),
      stageWorkingTree(root, scratch),
      existsSync(join(root, '.gitmodules'))
        ? userGit(root, ['submodule', '-q', 'foreach', '--recursive', 'git diff-index -p HEAD'])
        : '',
    ]);
    const edits = head ? await git(['diff-tree', '-r', head, tree], options) : tree;
    const stamps = hidden.map((path) => `${path} ${lstatSync(join(root, path), { throwIfNoEntry: false })?.ctimeMs}`);
    const unseen = inSubmodules + stamps.join();
    const isClean = edits === '' && unseen === '';
    return { head, branch, isClean, content: hashOf(tree, unseen), uncommitted: hashOf(edits, unseen) };
  });
}

/** To switch branches or to pull is no work, nor is it to commit what was there already. */
export async function hasWorked(root: string, before: Snapshot, now: Snapshot, sinceMs: number): Promise<boolean> {
  if (before.content === now.content) return false;
  const isPutAside = now.isClean && before.head !== now.head;
  if (before.uncommitted !== now.uncommitted && !isPutAside) return true;
  const made = await commitsSince(root, now.head, [before.head], sinceMs);
  if (made.length === 0 || !before.head) return made.length > 0;
  // A rebase gives old work a new date.
  const range = `${before.head}...${now.head}`;
  const novel = await userGit(root, ['rev-list', '--cherry-pick', '--right-only', range, '--'], [128]);
  return made.some(([commit = '']) => novel.includes(commit));
}

/** The commits of `head` that are no older than that and that none of `known` has, oldest first, each with its parent. */
export async function commitsSince(root: string, head: string, known: string[], sinceMs: number): Promise<string[][]> {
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
  seen: Snapshot;
  unapproved: Unapproved[];
  /** Set where the default branch is not the target. */
  onto?: string;
}

/**
 * The commit to review against, where the target will not do because it has the agent's own commits: after a push, or on
 * the default branch of a repository with no remote.
 */
export async function baseOf(disk: Disk, root: string, past: Past): Promise<string | undefined> {
  const { known, sinceMs, seen, unapproved, onto } = past;
  const usual = await compare(disk, { location: root, host: hostname() }, WORKING_TREE, onto).catch(
    (error: unknown) => {
      if (error instanceof InputError && onto === undefined) return null;
      throw error;
    },
  );
  const trusted = usual?.base ?? (await headOf(root));
  if (trusted === '') throw new InputError(`${root} has no commit yet to compare the work with.`);
  const held = await heldBy(root, unapproved, trusted, trusted === seen.head ? seen.branch : undefined);
  const bases = held.map(({ base }) => base);
  const [oldest] = known.length > 0 ? await commitsSince(root, trusted, known, sinceMs) : [];
  if (oldest) {
    if (oldest[1] === undefined)
      throw new InputError('It made the first commit, which has nothing to be compared with.');
    bases.push(oldest[1]);
  }
  if (bases.length === 0) return usual ? onto : trusted;
  return userGit(root, ['merge-base', '--octopus', trusted, ...bases]);
}
