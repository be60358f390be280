import { existsSync } from 'node:fs';
import { isAbsolute, join, posix } from 'node:path';
import { messageOf, StepError } from '../common/errors.js';
import { git, splitNul, withoutPasswords } from './git.js';
import { listTree, SUBMODULE_MODE } from './list-tree.js';
import { gitConfig } from './repository.js';

interface Destination {
  store: string;
  signal?: AbortSignal;
}

/** Brings a commit with no history into the store, with its submodules, from the first location that has it. */
export async function fetchCommit(into: Destination, locations: string[], commit: string): Promise<void> {
  const { store } = into;
  const location = await fetchFromAny(into, locations, commit);
  const links = [...(await listTree(store, commit))].filter(([, entry]) => entry.mode === SUBMODULE_MODE);
  if (links.length === 0) return;

  const urls = await submoduleUrls(store, commit);
  for (const [path, { blob: linked }] of links) {
    const url = urls.get(path);
    // Git itself leaves a link that .gitmodules does not name as an empty folder.
    if (url !== undefined) await fetchSubmodule(into, location, { path, url, commit: linked });
  }
}

/** With no history and no submodules. Gives the location that had it. */
export async function fetchFromAny(
  { store, signal }: Destination,
  locations: string[],
  commit: string,
): Promise<string> {
  let failure: unknown;
  for (const location of locations) {
    try {
      const fetch = ['fetch', '-q', '--depth=1', '--no-tags', '--no-recurse-submodules', '--', location, commit];
      // The user's own partial clone may get the files that it lacks, as it would for a checkout.
      const env: Record<string, string> = isCheckout(location) ? { GIT_NO_LAZY_FETCH: '0' } : {};
      // Named outright, since `safe.bareRepository` may forbid finding a bare repository by folder.
      await git([`--git-dir=${store}`, '-c', 'protocol.version=2', ...fetch], {
        cwd: store,
        asUser: true,
        env,
        signal,
      });
      return location;
    } catch (error) {
      signal?.throwIfAborted();
      failure = error;
    }
  }
  const from = withoutPasswords(locations.at(-1) ?? 'anywhere');
  throw new StepError({ kind: 'retry' }, `Commit ${commit} cannot be fetched from ${from}.`, messageOf(failure));
}

/** By the submodule's path. */
async function submoduleUrls(store: string, commit: string): Promise<Map<string, string | undefined>> {
  const config = await git(['config', '-z', '--list', `--blob=${commit}:.gitmodules`], { cwd: store, allow: [128] });
  const settings = new Map(splitNul(config).map((line) => line.split('\n', 2) as [string, string]));
  const paths = [...settings].filter(([key]) => key.endsWith('.path'));
  return new Map(paths.map(([key, path]) => [path, settings.get(key.replace(/path$/, 'url'))]));
}

/** The user's own checkout of a submodule is tried before its URL. */
async function fetchSubmodule(
  into: Destination,
  parent: string,
  { path, url, commit }: { path: string; url: string; commit: string },
): Promise<void> {
  const origin = isCheckout(parent) ? await gitConfig(parent, 'remote.origin.url') : null;
  const remote = /^\.\.?\//.test(url) ? relativeUrl(origin ?? parent, url) : url;
  const local = join(parent, path);
  if (isCheckout(local)) return fetchCommit(into, [local, remote], commit);
  await fetchCommit(into, [remote], commit).catch((error: unknown) => {
    into.signal?.throwIfAborted();
    // If the user's checkout has not fetched this submodule either, the loop can do without it.
    if (!isCheckout(parent)) throw error;
  });
}

export function isCheckout(location: string): boolean {
  return isAbsolute(location) && existsSync(join(location, '.git'));
}

function relativeUrl(parent: string, url: string): string {
  const [, origin = '', path = ''] = /^(\w+:\/\/[^/]*|[^/]+:)?(.*)$/s.exec(parent) ?? [];
  return origin + posix.join(path, url);
}
