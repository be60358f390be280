// The cache is never flushed, so after a power failure a file of it may be cut short or gone. A seal lists what a
// finished folder held. One that no longer matches its seal is made again.
import { createHash } from 'node:crypto';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { inflateSync } from 'node:zlib';
import { type Entry, lookAt, PAUSE_EVERY, scan } from './scan.js';

const SEAL = 'seal.json';

type Seal = [path: string, mark: string][];

/**
 * What the seal records of an entry.
 * A git object has only its size, because git touches an object whenever it reuses it.
 */
function markOf(path: string, entry: Entry | null): string {
  if (!entry || entry.kind === 'folder') return entry?.kind ?? '';
  const [, size, modifiedMs] = entry.stamp;
  return path.startsWith('objects/') ? `${size}` : `${size} ${modifiedMs}`;
}

/** Resolves to the number of entries. */
export async function sealFolder(dir: string): Promise<number> {
  const names = (await readdir(dir)).filter((name) => name !== SEAL);
  const marks: Seal = [...(await scan(dir, names))].map(([path, entry]) => [path, markOf(path, entry)]);
  await writeFile(join(dir, SEAL), JSON.stringify(marks));
  return marks.length;
}

/** How many entries a folder was sealed with, or null where one of them has changed. */
export async function countIfWhole(dir: string): Promise<number | null> {
  const marks = await readFile(join(dir, SEAL), 'utf8')
    .then((text) => JSON.parse(text) as Seal)
    .catch(() => null);
  for (const [i, [path, mark]] of (marks ?? []).entries()) {
    if ((i + 1) % PAUSE_EVERY === 0) await setImmediate();
    if (markOf(path, lookAt(dir, path)) !== mark) return null;
  }
  return marks?.length ?? null;
}

const LOOSE_OBJECT = /^objects\/[\da-f]{2}\/[\da-f]+$/;
const INDEX = /^index-[\da-f]+$/;

/** A repository gains objects and indexes after it was sealed. A damaged one is removed, and is then written again. */
export async function dropDamagedAdditions(dir: string): Promise<void> {
  const names = (await readdir(dir)).filter((name) => name === 'objects' || INDEX.test(name));
  for (const [path] of await scan(dir, names)) {
    if (!LOOSE_OBJECT.test(path) && !INDEX.test(path)) continue;
    const content = await readFile(join(dir, path)).catch(() => null);
    const isWhole = content === null || (INDEX.test(path) ? endsInOwnHash(content, path) : inflates(content));
    if (!isWhole) await rm(join(dir, path), { force: true });
  }
}

function inflates(content: Buffer): boolean {
  try {
    return inflateSync(content).length > 0;
  } catch {
    return false;
  }
}

/** An index is named after a tree, whose hash is of the same kind. */
function endsInOwnHash(index: Buffer, name: string): boolean {
  const bytes = (name.length - 'index-'.length) / 2;
  const hash = createHash(bytes === 20 ? 'sha1' : 'sha256').update(index.subarray(0, -bytes));
  return hash.digest().equals(index.subarray(-bytes));
}
