import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, posix } from 'node:path';
import { deflateSync } from 'node:zlib';
import { messageOf, StepError } from '../common/errors.js';
import { type Disk, hashOf } from '../disk/disk.js';
import type { Source } from '../types/options.js';
import { git, splitNul, withoutPasswords } from './git.js';

/** A bare repository of our own that holds one base, with no history, and the drafts made from it. */
export interface Store {
  dir: string;
  format: 'sha1' | 'sha256';
}

export interface TreeEntry {
  mode: string;
  blob: string;
}

export const SUBMODULE_MODE = '160000';

/** Outranks any .gitattributes: bytes are never converted, and no text file passes for binary. */
export const RAW_ATTRIBUTES = '* -text -filter -ident -working-tree-encoding !eol !diff\n';
/** What package managers and runners make is never part of a draft, whatever .gitignore says. */
const ALWAYS_IGNORED = 'node_modules\n.venv\n__pycache__\n.pytest_cache\n.ruff_cache\n.mypy_cache\n.tox\n';

/** Cached folders are named after their base, so that `prune` can tell which an open loop needs. */
export function baseKey(source: Source): string {
  return source.kind === 'repo' ? hashOf(source.location, source.commit) : hashOf(source.name, source.content);
}

export async function initRepository(dir: string, format: Store['format']): Promise<void> {
  await mkdir(join(dir, 'info'), { recursive: true });
  await git(['init', '-q', '--bare', '--template=', '-b', 'main', `--object-format=${format}`], { cwd: dir });
  await writeFile(join(dir, 'info/attributes'), RAW_ATTRIBUTES);
  await writeFile(join(dir, 'info/exclude'), ALWAYS_IGNORED);
}

export async function openStore(disk: Disk, source: Source): Promise<Store> {
  const format = source.kind === 'repo' && source.commit.length === 64 ? 'sha256' : 'sha1';
  const dir = await disk.cached(`${baseKey(source)}-store`, async (fresh) => {
    await initRepository(fresh, format);
    if (source.kind === 'document') return;
    assertReachable(source);
    await fetchCommit(fresh, [source.location], source.commit);
    await fetchSubmodules(fresh, source.location, source.commit);
  });
  return { dir, format };
}

export function assertReachable({ location, host }: Extract<Source, { kind: 'repo' }>): void {
  if (host === null || existsSync(location)) return;
  const advice = 'Put it back and retry, run a worker on that machine, or start the loop with a git URL.';
  throw new StepError({ kind: 'retry' }, `The worker cannot find the repository ${location} (of ${host}). ${advice}`);
}

async function fetchCommit(store: string, locations: string[], commit: string): Promise<void> {
  let failure: unknown;
  for (const location of locations) {
    try {
      // Named outright, since `safe.bareRepository` may forbid finding a bare repository by folder.
      const fetch = ['fetch', '-q', '--depth=1', '--no-tags', '--no-recurse-submodules', '--', location, commit];
      await git([`--git-dir=${store}`, '-c', 'protocol.version=2', ...fetch], {
        cwd: store,
        asUser: true,
      });
      return;
    } catch (error) {
      failure = error;
    }
  }
  const from = withoutPasswords(locations.at(-1) ?? 'anywhere');
  throw new StepError({ kind: 'retry' }, `Commit ${commit} cannot be fetched from ${from}.`, messageOf(failure));
}

/** The user's own checkout of a submodule is tried before its URL. */
async function fetchSubmodules(store: string, location: string, commit: string): Promise<void> {
  const links = [...(await listTree(store, commit))].filter(([, entry]) => entry.mode === SUBMODULE_MODE);
  if (links.length === 0) return;
  const config = await git(['config', '-z', '--list', `--blob=${commit}:.gitmodules`], { cwd: store, allow: [128] });
  const settings = new Map(splitNul(config).map((line) => line.split('\n', 2) as [string, string]));
  for (const [path, { blob: linked }] of links) {
    const section = [...settings].find(([key, value]) => key.endsWith('.path') && value === path)?.[0];
    const url = settings.get(section?.replace(/path$/, 'url') ?? '');
    // Git itself leaves a link that .gitmodules does not name as an empty folder.
    if (url === undefined) continue;
    const remote = /^\.\.?\//.test(url) ? relativeUrl(location, url) : url;
    const local = join(location, path);
    const sources = isAbsolute(location) && existsSync(join(local, '.git')) ? [local, remote] : [remote];
    await fetchCommit(store, sources, linked);
    await fetchSubmodules(store, sources[0] ?? remote, linked);
  }
}

function relativeUrl(parent: string, url: string): string {
  const [, origin = '', path = ''] = /^(\w+:\/\/[^/]*|[^/]+:)?(.*)$/s.exec(parent) ?? [];
  return origin + posix.join(path, url);
}

export async function listTree(repository: string, treeish: string, asUser = false): Promise<Map<string, TreeEntry>> {
  const lines = splitNul(await git(['ls-tree', '-r', '-z', '--full-tree', treeish], { cwd: repository, asUser }));
  return new Map(
    lines.map((line) => {
      const tab = line.indexOf('\t');
      const [mode = '', , blob = ''] = line.slice(0, tab).split(' ');
      return [line.slice(tab + 1), { mode, blob }];
    }),
  );
}

function blobObject(content: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]);
}

export function blobHash({ format }: Store, content: Uint8Array): string {
  return createHash(format).update(blobObject(content)).digest('hex');
}

/** Writes a loose object, which spares a process for each file. */
export async function storeBlob(store: Store, content: Uint8Array): Promise<string> {
  const hash = blobHash(store, content);
  const path = join(store.dir, 'objects', hash.slice(0, 2), hash.slice(2));
  if (existsSync(path)) return hash;
  const partial = join(dirname(path), `tmp_obj_${randomUUID()}`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(partial, deflateSync(blobObject(content), { level: 1 }));
  await rename(partial, path);
  return hash;
}
