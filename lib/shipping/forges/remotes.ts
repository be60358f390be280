import { InputError, messageOf, ServiceError } from '../../common/errors.js';
import { hashOf } from '../../common/hash.js';
import { some } from '../../common/text.js';
import type { Disk } from '../../workspace/disk/disk.js';
import { historyOf } from '../../workspace/git/compare.js';
import { git, type GitOptions, withoutPasswords } from '../../workspace/git/git.js';
import { gitConfig, type Repository, tipOfRef, userGit } from '../../workspace/git/repository.js';
import { addressOf, hostnameOf, isSameRepository } from './forge.js';

// The repositories that a pull request has to do with, and how the user's git reaches them.

export interface Remote {
  /** What git is told to push to. */
  to: string;
  /** As the user wrote it, which shows the forge even where git rewrites it. */
  address: string;
  /** As git pushes to it. */
  url: string;
}

function atAddress(address: string): Remote {
  return { to: address, address, url: address };
}

async function remoteNamed(location: string, name: string): Promise<Remote> {
  const [url, fetched, pushed] = await Promise.all([
    userGit(location, ['remote', 'get-url', '--push', '--', name]),
    gitConfig(location, `remote.${name}.url`),
    gitConfig(location, `remote.${name}.pushurl`),
  ]);
  // One remote may fetch from a project, and push to a fork of it.
  const isFork = pushed && fetched && addressOf(pushed)?.host === addressOf(fetched)?.host;
  return { to: name, address: (isFork ? pushed : fetched) ?? url, url };
}

async function remoteNames(location: string): Promise<string[]> {
  return (await userGit(location, ['remote'])).split('\n').filter(Boolean);
}

/** The one that `git push` would take, or else the one that was `asked` for. */
export async function pushRemoteOf({ location, host }: Repository, asked?: string): Promise<Remote> {
  if (host === null) return atAddress(location);
  const names = await remoteNames(location);
  const usual = names.length === 1 ? names[0] : 'origin';
  const name = asked ?? (await gitConfig(location, 'remote.pushDefault')) ?? usual;
  if (names.length === 0)
    throw new InputError(`${location} has no remote to push to. Add one with \`git remote add\`.`);
  if (name === undefined || !names.includes(name))
    throw new InputError(`${location} has no remote "${name}". Name one with --remote: ${some(names)}.`);
  return remoteNamed(location, name);
}

export async function remotesOf({ location, host }: Repository): Promise<Remote[]> {
  if (host === null) return [atAddress(location)];
  return Promise.all((await remoteNames(location)).map((name) => remoteNamed(location, name)));
}

/** The remote that has this address. Another repository of the same forge is reached as that one is, with the same login. */
export async function remoteAt(repository: Repository, address: string): Promise<Remote> {
  const remotes = await remotesOf(repository);
  const own = remotes.find((one) => isSameRepository(one.address, address));
  if (own) return own;
  const wanted = addressOf(address);
  for (const { address: known } of remotes) {
    const at = addressOf(known);
    if (at && wanted && hostnameOf(at) === hostnameOf(wanted)) {
      const cut = known.lastIndexOf(at.path);
      return atAddress(known.slice(0, cut) + wanted.path + known.slice(cut + at.path.length));
    }
  }
  return atAddress(address);
}

const FETCH_MS = 10 * 60_000;

/** How to run git where a repository's history is, and where commits of its remotes can join that. */
export async function historyWith(disk: Disk, repository: Repository, commits: string[]): Promise<GitOptions> {
  return { ...(await historyOf(disk, repository, commits)), signal: AbortSignal.timeout(FETCH_MS) };
}

/** The commit that a remote's ref has now, which is fetched. Null where there is no such ref. No branch of the user's moves. */
export async function fetchTip(disk: Disk, history: GitOptions, { url }: Remote, ref: string): Promise<string | null> {
  const kept = `refs/countersign/fetched/${hashOf(withoutPasswords(url), ref).slice(0, 16)}`;
  const fetched = (): Promise<string> => git(['rev-parse', '-q', '--verify', kept], { ...history, allow: [1] });
  try {
    const tip = await tipOfRef(url, ref, history.cwd);
    if (tip === undefined || tip === (await fetched())) return tip ?? null;
    const flags = ['-q', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-prune', '--refmap='];
    await disk.inTurn(kept, () => git(['fetch', ...flags, '--', url, `+${ref}:${kept}`], history));
    return await fetched();
  } catch (error) {
    throw new ServiceError(`${ref} cannot be fetched. ${messageOf(error)}`);
  }
}
