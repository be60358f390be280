import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { StepError } from '../common/errors.js';
import { hashOf } from '../disk/disk.js';
import type { RepoSource, Source } from '../types/options.js';
import { git } from './git.js';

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

function blobObject(content: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]);
}

export function blobHash({ format }: Store, content: Uint8Array): string {
  return createHash(format).update(blobObject(content)).digest('hex');
}

/** Writes a loose object, which spares a process for each file. */
export async function storeBlob(store: Store, content: Uint8Array): Promise<string> {
  const hash = blobHash(store, content);
  const path = loosePath(store, hash);
  if (existsSync(path)) return hash;
  const partial = join(dirname(path), `tmp_obj_${randomUUID()}`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(partial, deflateSync(blobObject(content), { level: 1 }));
  await rename(partial, path);
  return hash;
}

export function hasLooseObject(store: Store, hash: string): boolean {
  return existsSync(loosePath(store, hash));
}

function loosePath({ dir }: Store, hash: string): string {
  return join(dir, 'objects', hash.slice(0, 2), hash.slice(2));
}
