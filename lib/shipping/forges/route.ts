import { InputError } from '../../common/errors.js';
import type { Disk } from '../../workspace/disk/disk.js';
import { defaultBranchOf } from '../../workspace/git/compare.js';
import { type GitOptions, withoutPasswords } from '../../workspace/git/git.js';
import { type Branches, branchesOf, type RemoteBranch, twinOf } from '../../workspace/git/remotes.js';
import { gitConfig, isAncestor, type Repository, tipOfRef, userGit } from '../../workspace/git/repository.js';
import { parentOf } from '../github/pulls.js';
import { addressOf, forgeOf, isSameRepository, repoOnGitHub } from './forge.js';
import { fetchTip, pushRemoteOf, type Remote, remoteAt } from './remotes.js';
import type { Forge, PullRequest, RouteOptions } from './types.js';

// Works out where a new pull request goes: from which branch of which repository, into which.

export interface Machine {
  disk: Disk;
  env: NodeJS.ProcessEnv;
}

export interface Route extends Pick<PullRequest, 'head' | 'onto' | 'parent'> {
  remote: Remote;
  forge: Forge;
  /** The commit that `onto` has, where that is known. */
  tip: string | null;
}

/** The remote that a repository's pull requests come from. It throws where that cannot be known, and changes nothing. */
export async function remoteAndForgeOf(
  repository: Repository,
  options: RouteOptions,
  env: NodeJS.ProcessEnv,
): Promise<Pick<Route, 'remote' | 'forge'>> {
  const remote = await pushRemoteOf(repository, options.remote);
  return { remote, forge: await forgeAt(repository, remote, options.forge, env) };
}

export async function forgeAt(
  { location, host }: Repository,
  remote: Remote,
  asked: Forge | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Forge> {
  return forgeOf(remote.address, asked ?? (await gitConfig(host === null ? '/' : location, 'countersign.forge')), env);
}

export function assertCanWatch(isOnGitHub: boolean): void {
  if (!isOnGitHub)
    throw new InputError(
      '--watch reads comments and CI, which it can only on GitHub. Use `countersign pr ID --refresh`.',
    );
}

interface Work {
  repository: Repository;
  history: GitOptions;
  base: string;
  branch: string;
  target?: string;
}

export async function routeOf(machine: Machine, work: Work, options: RouteOptions): Promise<Route> {
  const { repository, history, target } = work;
  const { location, host } = repository;
  const ownRemote = host === null ? null : await gitConfig(location, `branch.${work.branch}.pushRemote`);
  const asked = { ...options, remote: options.remote ?? ownRemote ?? undefined };
  const { remote, forge } = await remoteAndForgeOf(repository, asked, machine.env);

  const wanted = options.onto ?? target ?? (await defaultBranchOf(repository));
  const branches = host === null ? null : await branchesOf(location);
  const named = remoteBranch(branches, wanted);
  const onto = named?.nameThere ?? wanted;
  const twin = named ?? (branches && twinOf(branches, onto));
  const ownTip = await tipOfRef(remote.url, `refs/heads/${onto}`, history.cwd);
  // Gitea opens a pull request in the repository that is pushed to. The others open a fork's in its parent.
  const tracked =
    forge === 'github' || forge === 'gitlab' ? await trackedParent(repository, remote, twin ?? null) : null;
  const parent =
    forge === 'github' ? await parentOnGitHub(machine, { ...work, remote, onto, ownTip }, tracked) : tracked;
  const tip = parent ? parent.tip : ownTip;
  if (tip === undefined)
    throw new InputError(
      `${withoutPasswords(remote.address)} has no branch "${onto}". Push it, or name another with --onto.`,
    );

  const branch = remoteBranch(branches, work.branch)?.nameThere ?? work.branch;
  // GitLab reads its options only from a push that changes something, and a repository at a URL has the branch already.
  const head = forge === 'gitlab' && host === null ? `${branch}-mr` : branch;
  if (head === onto && !parent)
    throw new InputError(`The result is on ${onto} itself. Name another branch with --onto.`);
  return { remote, forge, head, onto, tip, ...(parent && { parent: withoutPasswords(parent.address) }) };
}

/** Set where a name is one such as `origin/main`, which the remote knows as `main`. */
function remoteBranch(branches: Branches | null, name: string): RemoteBranch | undefined {
  return branches?.local.has(name) ? undefined : branches?.remote.find((one) => one.name === name);
}

/** The repository that a fork's pull requests are for. */
interface Parent {
  address: string;
  tip: string | null;
}

/** Set where the target lives in another repository of the same forge than the one that is pushed to. */
async function trackedParent(
  { location }: Repository,
  fork: Remote,
  target: RemoteBranch | null,
): Promise<Parent | null> {
  const address = target && (await gitConfig(location, `remote.${target.remote}.url`));
  if (!target || !address || isSameRepository(address, fork.address)) return null;
  return addressOf(address)?.host === addressOf(fork.address)?.host ? { address, tip: target.commit } : null;
}

/** What `gh repo set-default` has chosen comes first. A fork whose branch has gone its own way keeps its pull requests. */
async function parentOnGitHub(
  { disk, env }: Machine,
  work: Work & { remote: Remote; onto: string; ownTip: string | undefined },
  tracked: Parent | null,
): Promise<Parent | null> {
  const { repository, history, remote, onto, ownTip, base } = work;
  const tipAt = async (address: string): Promise<string | null> =>
    fetchTip(disk, history, await remoteAt(repository, address), `refs/heads/${onto}`);
  const chosen = await defaultOfGh(repository);
  if (chosen) return isSameRepository(chosen, remote.address) ? null : { address: chosen, tip: await tipAt(chosen) };

  const address = await parentOf(await repoOnGitHub([remote.address, remote.url], env), env);
  if (address === null) return null;
  if (tracked) return tracked;
  const tip = await tipAt(address);
  if (tip === null) return null;
  const isOfParent = (await isAncestor(history, base, tip)) || !ownTip || (await isAncestor(history, ownTip, tip));
  return isOfParent ? { address, tip } : null;
}

async function defaultOfGh({ location, host }: Repository): Promise<string | null> {
  if (host === null) return null;
  const setting = await userGit(location, ['config', '--get-regexp', String.raw`^remote\..*\.gh-resolved$`], [1]);
  const [, name, value] = /^remote\.(.+)\.gh-resolved (.+)/.exec(setting) ?? [];
  const address = name === undefined ? null : await gitConfig(location, `remote.${name}.url`);
  return address && value !== 'base' ? `https://${addressOf(address)?.host}/${value}.git` : address;
}
