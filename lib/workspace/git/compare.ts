import { InputError, messageOf } from '../../common/errors.js';
import { hashOf } from '../../common/hash.js';
import { short } from '../../common/text.js';
import type { Disk } from '../disk/disk.js';
import { git, type GitOptions, withoutPasswords } from './git.js';
import { type Branch, type Branches, branchesOf, guessBranch, onRemote, type RemoteBranch, twinOf } from './remotes.js';
import { findRepository, gitConfig, isAncestor, type Repository, resolveCommit, userGit } from './repository.js';
import { formatOf, initRepository } from './store.js';

// Finds a change's target, and where the change left it.

export const WORKING_TREE = '.';

/** Somebody's change, and what it is meant for. */
export interface Comparison {
  /** A repository that has all of these commits. */
  gitDir: string;
  /** The change's last commit. */
  head: string;
  /** Where it left its target. */
  base: string;
  target: Target;
  /** The change's own branch, if it has one. */
  branch: string | null;
  /** As in `the branch fix-login`. */
  label: string;
}

/** `from` is a ref, or the working tree. `onto` is its target, by default the repository's default branch. */
export async function compare(disk: Disk, repository: Repository, from: string, onto?: string): Promise<Comparison> {
  const isWorkingTree = from === WORKING_TREE;
  const ref = isWorkingTree ? 'HEAD' : from;
  const head = await resolveCommit(repository, ref);
  const branch = await branchNamed(repository, ref, head);
  const target =
    onto === undefined
      ? await defaultTarget(repository, branch)
      : { name: onto, commit: await resolveCommit(repository, onto) };
  const gitDir = (await historyOf(disk, repository, [head, target.commit])).cwd;

  const mergeBase = await userGit(gitDir, ['merge-base', head, target.commit], [1]);
  if (!mergeBase) throw await noMergeBase(gitDir, ref, target);
  // A commit that is already in its target is compared with its parent.
  const isOneCommit = mergeBase === head && onto === undefined && !isWorkingTree && (!branch || ref === 'HEAD');
  if (isOneCommit) {
    // The target has this commit's rubric and defaults too, so those of its parent must apply.
    const parent = { name: `the parent of ${short(head)}`, commit: await parentOf(gitDir, head) };
    return { gitDir, head, base: parent.commit, target: parent, branch, label: `the commit ${short(head)}` };
  }
  const named = branch ? `the branch ${branch}` : `the commit ${short(head)}`;
  return { gitDir, head, base: mergeBase, target, branch, label: isWorkingTree ? 'the working tree' : named };
}

async function parentOf(gitDir: string, commit: string): Promise<string> {
  const parent = await userGit(gitDir, ['rev-parse', '-q', '--verify', `${commit}^`], [1]);
  if (parent) return parent;
  const why = (await isShallow(gitDir))
    ? DEEPEN
    : 'It is the first commit. To run the checks on it, use `countersign check`.';
  throw new InputError(`${short(commit)} has no parent to be compared with. ${why}`);
}

async function noMergeBase(gitDir: string, ref: string, { name }: Target): Promise<InputError> {
  const advice = (await isShallow(gitDir)) ? DEEPEN : 'Name the branch that it is meant for with --base.';
  return new InputError(`${ref} and ${name} have no commit in common. ${advice}`);
}

/** The messages of the change's commits, oldest first. */
export async function messagesOf({ gitDir, base, head }: Comparison): Promise<string[]> {
  const options = ['-z', '--reverse', '--no-merges', '--no-show-signature', '--encoding=UTF-8', '--format=%B'];
  const log = await userGit(gitDir, ['log', ...options, `${base}..${head}`, '--']);
  return log.split('\0').flatMap((message) => message.trim() || []);
}

/** The branch that a change is meant for. */
export type Target = Branch;

export async function branchNamed({ location, host }: Repository, ref: string, commit: string): Promise<string | null> {
  if (host === null) return ref === commit || ref === 'HEAD' ? null : ref;
  const full = await userGit(
    location,
    ['rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', ref],
    [128],
  );
  return (
    /^refs\/(?:heads|remotes)\/(.+)/.exec(full)?.[1] ??
    (ref === commit ? null : await guessedName(location, ref, commit))
  );
}

async function guessedName(location: string, ref: string, commit: string): Promise<string | null> {
  const isKnown = await userGit(location, ['rev-parse', '-q', '--verify', '--end-of-options', ref], [1, 128]);
  const guessed = isKnown ? undefined : await guessBranch(location, ref);
  return guessed?.commit === commit ? guessed.name : null;
}

/** Of the local default branch and its remote twin, the one that is further on. A branch is not its own target. */
export async function defaultTarget(repository: Repository, ownBranch: string | null): Promise<Target> {
  const { location, host } = repository;
  if (host === null) return headAtUrl(repository);
  const branches = await branchesOf(location);
  const { defaults } = branches;
  const usual = ['main', 'master', 'trunk', await gitConfig(location, 'init.defaultBranch')];
  /** Any other branch that one tracks may be its own copy under another name, and hold a part of the change. */
  const defaultTrackedBy = (name: string | null): RemoteBranch | undefined => {
    const tracked = branches.local.get(name ?? '')?.tracks;
    return tracked && [defaults.get(tracked.remote), ...usual].includes(tracked.nameThere) ? tracked : undefined;
  };
  const followed = defaultTrackedBy(ownBranch);
  const ofRemote = defaults.get('origin') ?? defaults.get('upstream') ?? [...defaults.values()][0];
  for (const name of [followed?.nameThere, ofRemote, ...usual]) {
    if (!name) continue;
    const local = branches.local.get(name);
    const twin = followed ?? defaultTrackedBy(name) ?? twinOf(branches, name);
    const remote = twin && (await pastFork(location, branches, twin));
    if (local && remote) return name === ownBranch || (await isBehind(location, local, remote)) ? remote : local;
    const only = local ?? remote;
    if (only) return only;
  }
  const advice = (await isShallow(location)) ? DEEPEN : 'Name the branch that the change is meant for with --base.';
  throw new InputError(`${location} has no default branch, such as main. ${advice}`);
}

/** A fork's own copy of a branch is often left behind. Where `upstream` has all of it and more, that is the branch. */
async function pastFork(location: string, branches: Branches, twin: RemoteBranch): Promise<RemoteBranch> {
  const parent = onRemote(branches, 'upstream', twin.nameThere);
  if (!parent || parent.commit === twin.commit) return twin;
  return (await isAncestor({ cwd: location, asUser: true }, twin.commit, parent.commit)) ? parent : twin;
}

async function isBehind(location: string, one: Target, other: Target): Promise<boolean> {
  return (await userGit(location, ['rev-list', '-1', `${one.commit}..${other.commit}`])) !== '';
}

const DEEPEN =
  'This clone is shallow. Fetch the history of the change and its target, as `fetch-depth: 0` does in GitHub Actions.';

async function isShallow(gitDir: string): Promise<boolean> {
  return (await userGit(gitDir, ['rev-parse', '--is-shallow-repository'])) === 'true';
}

async function headAtUrl(repository: Repository): Promise<Target> {
  const commit = await resolveCommit(repository, 'HEAD');
  const listing = await userGit('/', ['ls-remote', '--symref', '--', repository.location, 'HEAD']);
  return { name: /^ref: refs\/heads\/(\S+)/.exec(listing)?.[1] ?? 'HEAD', commit };
}

/** The local one where there is one, however far its remote twin is ahead. */
export async function defaultBranchOf(repository: Repository): Promise<string> {
  const { name } = await defaultTarget(repository, null);
  if (repository.host === null) return name;
  const { local, remote } = await branchesOf(repository.location);
  const own = remote.find((one) => one.name === name)?.nameThere;
  return own !== undefined && local.has(own) ? own : name;
}

/** The default branch as it is now, to be kept for `targetSince`. Undefined where there is none. */
export async function pinTarget(folder: string): Promise<string | undefined> {
  try {
    return await defaultBranchOf(await findRepository('.', folder));
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** The pinned branch, where another has become the default since: whoever names a branch `main` must not choose the bar. */
export async function targetSince(folder: string, pinned: string | undefined): Promise<string | undefined> {
  return pinned === undefined || pinned === (await pinTarget(folder)) ? undefined : pinned;
}

/**
 * How to run git where these commits have their history, which a loop's own store lacks. That is the user's repository
 * or, for a URL, a cached copy.
 */
export async function historyOf(
  disk: Disk,
  { location, host }: Repository,
  commits: string[],
  signal?: AbortSignal,
): Promise<GitOptions> {
  if (host !== null) return { cwd: location, asUser: true };
  const format = formatOf(commits[0]);
  const dir = await disk.cached(`${hashOf(location)}-history`, (fresh) => initRepository(fresh, format));
  const options = { cwd: dir, asUser: true, env: { GIT_DIR: dir } };
  // With a ref to each, a later fetch brings only what is new.
  const wanted = [...new Set(commits)].map((commit) => `${commit}:refs/fetched/${commit}\n`).join('');
  const fetch = ['-c', 'protocol.version=2', 'fetch', '-q', '--no-tags', '--stdin', '--', location];
  await disk
    .inTurn(dir, () => git(fetch, { ...options, input: wanted, signal }))
    .catch((error: unknown) => {
      throw new InputError(`${withoutPasswords(location)} cannot be read: ${messageOf(error)}`);
    });
  return options;
}
