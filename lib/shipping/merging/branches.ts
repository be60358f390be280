import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../common/errors.js';
import { firstLine } from '../../common/text.js';
import type { Disk } from '../../workspace/disk/disk.js';
import { historyOf } from '../../workspace/git/compare.js';
import { git } from '../../workspace/git/git.js';
import { type Repository, userGit, worktreesOf } from '../../workspace/git/repository.js';
import { keptRefOf, PUSH_OPTIONS } from './refs.js';

// Deletes branches, and nothing that somebody is working on.

export interface OwnBranch {
  branch: string;
  /** What Countersign put on it. */
  commit: string;
}

/** The branches that any worktree has checked out, is rebasing or is bisecting. At a URL git guards those itself. */
export async function branchesInUse({ location, host }: Repository): Promise<Set<string>> {
  if (host === null) return new Set();
  const [worktrees, common] = await Promise.all([
    worktreesOf(location),
    userGit(location, ['rev-parse', '--path-format=absolute', '--git-common-dir']),
  ]);
  // During a rebase or a bisection HEAD is detached, and only these files name the branch.
  const linked = await readdir(join(common, 'worktrees')).catch(() => []);
  const files = [common, ...linked.map((name) => join(common, 'worktrees', name))].flatMap((folder) =>
    ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'].map((file) => join(folder, file)),
  );
  const named = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')));
  const refs = [...worktrees.flatMap(({ ref }) => ref ?? []), ...named];
  return new Set(refs.map((ref) => ref.trim().replace(/^refs\/heads\//, '')));
}

/**
 * Deletes each branch only if it is still at its commit. A ref keeps that commit, of which the target may have just a
 * copy, so that its loop can still be continued or landed elsewhere. Gives, by branch, why git refused.
 */
export async function deleteBranches(
  disk: Disk,
  repository: Repository,
  branches: OwnBranch[],
): Promise<Map<string, string>> {
  try {
    await deleteAll(disk, repository, branches);
    return new Map();
  } catch (error) {
    const [only] = branches;
    if (only && branches.length === 1) return new Map([[only.branch, firstLine(messageOf(error), 300)]]);
    // One refusal stops them all.
    const half = Math.floor(branches.length / 2);
    const first = await deleteBranches(disk, repository, branches.slice(0, half));
    return new Map([...first, ...(await deleteBranches(disk, repository, branches.slice(half)))]);
  }
}

async function deleteAll(disk: Disk, repository: Repository, branches: OwnBranch[]): Promise<void> {
  const commits = [...new Set(branches.map(({ commit }) => commit))];
  const history = await historyOf(disk, repository, commits);
  if (repository.host === null) {
    const leases = branches.map(({ branch, commit }) => `--force-with-lease=refs/heads/${branch}:${commit}`);
    const kept = commits.map((commit) => `${commit}:${keptRefOf(commit)}`);
    const gone = branches.map(({ branch }) => `:refs/heads/${branch}`);
    await git(['push', ...PUSH_OPTIONS, '--atomic', ...leases, '--', repository.location, ...kept, ...gone], history);
    return;
  }
  const input = [
    ...commits.map((commit) => `update ${keptRefOf(commit)} ${commit}\n`),
    ...branches.map(({ branch, commit }) => `delete refs/heads/${branch} ${commit}\n`),
  ].join('');
  await git(['update-ref', '--no-deref', '--stdin'], { ...history, input });
}
