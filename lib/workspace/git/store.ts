import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { deflateSync } from 'node:zlib';
import { messageOf, StepError } from '../../common/errors.js';
import { hashOf } from '../../common/hash.js';
import type { RepoSource, Source } from '../../spec/spec.js';
import { blobsOf, type Changes, contentOf } from '../draft.js';
import { git, listTree, splitNul, SUBMODULE_MODE, withoutPasswords } from './git.js';
import { originOf } from './repository.js';

/** A bare repository of our own that holds one base, with no history, and the drafts made from it. */
export interface Store {
  dir: string;
  format: 'sha1' | 'sha256';
}

/** Overrides any .gitattributes: bytes are never converted, and no text file passes for binary. */
const RAW_ATTRIBUTES = '* -text -filter -ident -working-tree-encoding !eol !diff\n';
/** What package managers and runners make is never part of a draft, whatever .gitignore says. */
export const ALWAYS_IGNORED = [
  'node_modules',
  '.venv',
  '__pycache__',
  '.pytest_cache',
  '.ruff_cache',
  '.mypy_cache',
  '.tox',
];

/** Cached folders are named after their base, so that `prune` can tell which an open loop needs. */
export function baseKey(source: Source): string {
  if (source.kind === 'document') return hashOf(source.name, source.content);
  const { location, commit, conversions } = source;
  if (!conversions) return hashOf(location, commit);
  return hashOf(location, commit, conversions.filters, conversions.settings, conversions.hasOwnAttributes);
}

/** The format of the repository that an object's hash comes from. */
export function formatOf(hash: string | undefined): Store['format'] {
  return hash?.length === 64 ? 'sha256' : 'sha1';
}

export async function initRepository(dir: string, format: Store['format']): Promise<void> {
  await mkdir(join(dir, 'info'), { recursive: true });
  await git(['init', '-q', '--bare', '--template=', '-b', 'main', `--object-format=${format}`], { cwd: dir });
  await writeFile(join(dir, 'info/attributes'), RAW_ATTRIBUTES);
  await writeFile(join(dir, 'info/exclude'), `${ALWAYS_IGNORED.join('\n')}\n`);
}

/** The file that names the tree of a commit's checkout, where git converts any of its files. */
export function checkoutRecord(store: Store, commit: string): string {
  return join(store.dir, `checkout-${commit}`);
}

export function assertReachable({ location, host }: RepoSource): void {
  if (host === null || existsSync(location)) return;
  const advice = 'Put it back and retry, run a worker on that machine, or start the loop with a git URL.';
  throw new StepError({ kind: 'retry' }, `The worker cannot find the repository ${location} (of ${host}). ${advice}`);
}

type ObjectType = 'blob' | 'commit';

function objectOf(type: ObjectType, content: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
}

export function blobHash({ format }: Store, content: Uint8Array): string {
  return createHash(format).update(objectOf('blob', content)).digest('hex');
}

/** Writes a loose object, which spares a process for each file. */
export function storeObject(store: Store, type: ObjectType, content: Uint8Array): string {
  const object = objectOf(type, content);
  const hash = createHash(store.format).update(object).digest('hex');
  const path = loosePath(store, hash);
  if (existsSync(path)) return hash;
  const partial = join(dirname(path), `tmp_obj_${randomUUID()}`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(partial, deflateSync(object, { level: 1 }));
  renameSync(partial, path);
  return hash;
}

/** Synchronous calls are several times faster; the pauses keep heartbeats going. */
export async function storeBlobs(store: Store, changes: Changes): Promise<void> {
  for (const hash of blobsOf(changes.files)) {
    storeObject(store, 'blob', contentOf(changes, hash));
    await setImmediate();
  }
}

export function hasLooseObject(store: Store, hash: string): boolean {
  return existsSync(loosePath(store, hash));
}

function loosePath({ dir }: Store, hash: string): string {
  return join(dir, 'objects', hash.slice(0, 2), hash.slice(2));
}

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
      await git(['-c', 'protocol.version=2', ...fetch], {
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
  const origin = isCheckout(parent) ? await originOf(parent) : null;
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
