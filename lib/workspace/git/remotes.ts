import { InputError } from '../../common/errors.js';
import { some } from '../../common/text.js';
import { git } from './git.js';

// A checkout's branches, and their twins on its remotes as they were last fetched. No remote is asked.

export interface Branch {
  /** As in `main`, or `upstream/main`. */
  name: string;
  commit: string;
}

export interface RemoteBranch extends Branch {
  remote: string;
  /** As the remote knows it. */
  nameThere: string;
}

interface LocalBranch extends Branch {
  /** The remote branch that it pulls from. */
  tracks: RemoteBranch | undefined;
}

export interface Branches {
  local: Map<string, LocalBranch>;
  remote: RemoteBranch[];
  /** The branch that each remote's HEAD names. */
  defaults: Map<string, string>;
}

export async function branchesOf(location: string): Promise<Branches> {
  const options = { cwd: location, asUser: true };
  const format = '--format=%(refname) %(objectname) %(symref) %(upstream)';
  const [listing, names] = await Promise.all([
    git(['for-each-ref', format, 'refs/heads', 'refs/remotes'], options),
    git(['remote'], options),
  ]);
  const rows = listing.split('\n').map((line) => line.split(' '));
  const remoteRefs = new Map<string, RemoteBranch>();
  const defaults = new Map<string, string>();
  for (const [ref = '', commit = '', target = ''] of rows) {
    const name = /^refs\/remotes\/(.+\/.+)/.exec(ref)?.[1];
    if (name === undefined) continue;
    // A remote's name may hold a slash. CI makes such refs for a remote that it has not set up.
    const remote = names.split('\n').findLast((one) => name.startsWith(`${one}/`)) ?? name.replace(/\/.*/, '');
    if (target) defaults.set(remote, target.slice(`refs/remotes/${remote}/`.length));
    else remoteRefs.set(ref, { name, commit, remote, nameThere: name.slice(remote.length + 1) });
  }
  const local = new Map<string, LocalBranch>();
  for (const [ref = '', commit = '', , upstream = ''] of rows) {
    const name = /^refs\/heads\/(.+)/.exec(ref)?.[1];
    if (name !== undefined) local.set(name, { name, commit, tracks: remoteRefs.get(upstream) });
  }
  return { local, remote: [...remoteRefs.values()], defaults };
}

/** The branch of that name on the remote that it tracks, or else on `origin`, on `upstream`, or on the only remote. */
export function twinOf(branches: Branches, name: string): RemoteBranch | undefined {
  const { local, remote } = branches;
  const tracked = local.get(name)?.tracks;
  if (tracked?.nameThere === name) return tracked;
  const isOnlyRemote = new Set(remote.map((one) => one.remote)).size === 1;
  return (
    onRemote(branches, 'origin', name) ??
    onRemote(branches, 'upstream', name) ??
    (isOnlyRemote ? remote.find(({ nameThere }) => nameThere === name) : undefined)
  );
}

export function onRemote({ remote: all }: Branches, remote: string, name: string): RemoteBranch | undefined {
  return all.find((one) => one.remote === remote && one.nameThere === name);
}

/** The remote branch that `git switch NAME` would take, where there is no local one. */
export async function guessBranch(location: string, name: string): Promise<RemoteBranch | undefined> {
  const found = (await branchesOf(location)).remote.filter(({ nameThere }) => nameThere === name);
  if (new Set(found.map(({ commit }) => commit)).size <= 1) return found[0];
  const preferred = await git(['config', 'checkout.defaultRemote'], { cwd: location, asUser: true, allow: [1] });
  const chosen = found.find(({ remote }) => remote === preferred);
  if (chosen) return chosen;
  throw new InputError(`Several remotes have a branch "${name}". Name one: ${some(found.map((one) => one.name))}.`);
}

/** A twin that has commits which the local branch has never had. Null where there is none. */
export async function movedTwinOf(
  location: string,
  name: string,
): Promise<(RemoteBranch & { hasDiverged: boolean }) | null> {
  const branches = await branchesOf(location);
  const [own, twin] = [branches.local.get(name), twinOf(branches, name)];
  if (!own || !twin || own.commit === twin.commit) return null;
  const options = { cwd: location, asUser: true, allow: [1, 128] };
  const fork = await git(['merge-base', own.commit, twin.commit], options);
  if (fork === own.commit) return { ...twin, hasDiverged: false };
  if (fork === twin.commit || fork === '') return null;
  // After an amend or a rebase, the reflog shows that it is the local branch which has moved.
  const lastShared = await git(['merge-base', '--fork-point', `refs/heads/${name}`, twin.commit], options);
  return lastShared === twin.commit ? null : { ...twin, hasDiverged: true };
}
