import { InputError, messageOf } from '../common/errors.js';
import { short } from '../common/text.js';
import type { Disk } from '../disk/disk.js';
import { withoutPasswords } from './git.js';
import { gitConfig, type Repository, resolveCommit, userGit } from './repository.js';
import { initRepository } from './store.js';

export const WORKING_TREE = '.';

/** Somebody's change, and what it is meant for. */
export interface Comparison {
  /** A repository that has all of these commits. */
  gitDir: string;
  /** The change's last commit. */
  head: string;
  /** Where it left its target. */
  base: string;
  target: { name: string; commit: string };
  /** As in `the branch fix-login`. */
  label: string;
}

type Target = Comparison['target'];

/** `from` is a ref, or the working tree. `onto` is its target, by default the repository's default branch. */
export async function compare(disk: Disk, repository: Repository, from: string, onto?: string): Promise<Comparison> {
  const { location, host } = repository;
  const isWorkingTree = from === WORKING_TREE;
  const ref = isWorkingTree ? 'HEAD' : from;
  const head = await resolveCommit(repository, ref);
  const branch = await branchNamed(repository, ref, head);
  const target =
    onto === undefined
      ? await defaultTarget(repository, branch)
      : { name: onto, commit: await resolveCommit(repository, onto) };
  const gitDir = host === null ? await fetchHistory(disk, location, [head, target.commit]) : location;

  const mergeBase = await userGit(gitDir, ['merge-base', head, target.commit], [1]);
  if (!mergeBase) throw await noMergeBase(gitDir, ref, target);
  // A commit that its target already has stands for its own change.
  const isOneCommit = mergeBase === head && onto === undefined && !isWorkingTree && (!branch || ref === 'HEAD');
  if (isOneCommit) {
    // The target has this commit's rubric and defaults too, so only the parent can say what the bar is.
    const parent = { name: `the parent of ${short(head)}`, commit: await parentOf(gitDir, head) };
    return { gitDir, head, base: parent.commit, target: parent, label: `the commit ${short(head)}` };
  }
  const named = branch ? `the branch ${branch}` : `the commit ${short(head)}`;
  return { gitDir, head, base: mergeBase, target, label: isWorkingTree ? 'the working tree' : named };
}

async function parentOf(gitDir: string, commit: string): Promise<string> {
  const parent = await userGit(gitDir, ['rev-parse', '-q', '--verify', `${commit}^`], [1]);
  if (parent) return parent;
  const why = (await isShallow(gitDir))
    ? DEEPEN
    : 'It is the first commit. To run the checks on it, use `countersign check`.';
  throw new InputError(`${short(commit)} has no parent to be compared with. ${why}`);
}

async function branchNamed({ location, host }: Repository, ref: string, commit: string): Promise<string | null> {
  if (host === null) return ref === commit ? null : ref;
  const full = await userGit(
    location,
    ['rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', ref],
    [128],
  );
  return /^refs\/(?:heads|remotes)\/(.+)/.exec(full)?.[1] ?? null;
}

/** Of the local default branch and its remote twin, the one that is further on. A branch is not its own target. */
async function defaultTarget(repository: Repository, ownBranch: string | null): Promise<Target> {
  const { location, host } = repository;
  if (host === null) return { name: 'the default branch', commit: await resolveCommit(repository, 'HEAD') };
  const originHead = await userGit(location, ['symbolic-ref', '-q', '--short', 'refs/remotes/origin/HEAD'], [1]);
  const names = [
    originHead.replace(/^origin\//, ''),
    'main',
    'master',
    'trunk',
    await gitConfig(location, 'init.defaultBranch'),
  ];
  for (const name of names) {
    if (!name) continue;
    const local = await tipOf(location, name, `refs/heads/${name}`);
    const remote = await tipOf(location, `origin/${name}`, `refs/remotes/origin/${name}`);
    if (local && remote) return name === ownBranch || (await isBehind(location, local, remote)) ? remote : local;
    const only = local ?? remote;
    if (only) return only;
  }
  const advice = (await isShallow(location)) ? DEEPEN : 'Name the branch that the change is meant for with --base.';
  throw new InputError(`${location} has no default branch, such as main. ${advice}`);
}

async function tipOf(location: string, name: string, ref: string): Promise<Target | null> {
  const commit = await userGit(location, ['rev-parse', '-q', '--verify', `${ref}^{commit}`], [1]);
  return commit ? { name, commit } : null;
}

async function isBehind(location: string, one: Target, other: Target): Promise<boolean> {
  return (await userGit(location, ['rev-list', '-1', `${one.commit}..${other.commit}`])) !== '';
}

const DEEPEN =
  'This clone is shallow. Fetch the history of the change and its target, as `fetch-depth: 0` does in GitHub Actions.';

async function isShallow(gitDir: string): Promise<boolean> {
  return (await userGit(gitDir, ['rev-parse', '--is-shallow-repository'])) === 'true';
}

async function noMergeBase(gitDir: string, ref: string, { name }: Target): Promise<InputError> {
  const advice = (await isShallow(gitDir)) ? DEEPEN : 'Name the branch that it is meant for with --base.';
  return new InputError(`${ref} and ${name} have no commit in common. ${advice}`);
}

/** A loop's own store has no history, and a merge base needs it. */
async function fetchHistory(disk: Disk, url: string, commits: string[]): Promise<string> {
  const dir = disk.scratchPath();
  await initRepository(dir, commits[0]?.length === 64 ? 'sha256' : 'sha1');
  const fetch = [`--git-dir=${dir}`, '-c', 'protocol.version=2', 'fetch', '-q', '--no-tags', '--', url, ...commits];
  await userGit(dir, fetch).catch((error: unknown) => {
    throw new InputError(`${withoutPasswords(url)} cannot be read: ${messageOf(error)}`);
  });
  return dir;
}

/** The messages of the change's commits, oldest first. */
export async function messagesOf({ gitDir, base, head }: Comparison): Promise<string[]> {
  const options = ['-z', '--reverse', '--no-merges', '--no-show-signature', '--encoding=UTF-8', '--format=%B'];
  const log = await userGit(gitDir, ['log', ...options, `${base}..${head}`, '--']);
  return log.split('\0').flatMap((message) => message.trim() || []);
}
