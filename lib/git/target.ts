import { InputError } from '../common/errors.js';
import { gitConfig, type Repository, resolveCommit, userGit } from './repository.js';

/** The branch that a change is meant for. */
export interface Target {
  name: string;
  commit: string;
}

export async function branchNamed({ location, host }: Repository, ref: string, commit: string): Promise<string | null> {
  if (host === null) return ref === commit || ref === 'HEAD' ? null : ref;
  const full = await userGit(
    location,
    ['rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', ref],
    [128],
  );
  return /^refs\/(?:heads|remotes)\/(.+)/.exec(full)?.[1] ?? null;
}

/** Of the local default branch and its remote twin, the one that is further on. A branch is not its own target. */
export async function defaultTarget(repository: Repository, ownBranch: string | null): Promise<Target> {
  const { location, host } = repository;
  if (host === null) return headAtUrl(repository);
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

export const DEEPEN =
  'This clone is shallow. Fetch the history of the change and its target, as `fetch-depth: 0` does in GitHub Actions.';

export async function isShallow(gitDir: string): Promise<boolean> {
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
  const own = name.replace(/^origin\//, '');
  return (await tipOf(repository.location, own, `refs/heads/${own}`))?.name ?? name;
}
