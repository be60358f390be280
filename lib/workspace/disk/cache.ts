import { createHash } from 'node:crypto';
import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { inflateSync } from 'node:zlib';
import { codeOf } from '../../common/errors.js';
import { type Entry, lookAt, PAUSE_EVERY, removeTree, scan } from './scan.js';

/** A folder with more entries is compared with its seal once in a process, and whenever it is copied. */
const CHEAP_TO_VERIFY = 1000;

/** Folders that are made whole or not at all, and shared between processes. */
export class Cache {
  /** The folders that this process has found whole, with their numbers of entries. */
  private readonly verified = new Map<string, number>();

  constructor(
    private readonly folder: string,
    private readonly scratchPath: () => string,
  ) {}

  /** The folder of that name, marked as used. Null where there is none, or it was damaged. */
  async find(name: string): Promise<string | null> {
    const dir = join(this.folder, name);
    if (!touch(dir)) return null;
    const entries = this.verified.get(dir);
    if (entries === undefined) await dropDamagedAdditions(dir);
    return (entries ?? 0) > CHEAP_TO_VERIFY || (await this.verify(dir)) ? dir : null;
  }

  /** Whether a folder is as it was made. One that is not is removed. */
  async verify(dir: string): Promise<boolean> {
    const entries = await countIfWhole(dir);
    if (entries === null) await this.remove(dir);
    else this.verified.set(dir, entries);
    return entries !== null;
  }

  /** Has every folder verified again. Call it after a failure, which a damaged file may have caused. */
  distrust(): void {
    this.verified.clear();
  }

  /** Moves a finished folder into the cache. If another process has cached that name first, its folder is kept. */
  async keep(name: string, finished: string): Promise<string> {
    const dir = join(this.folder, name);
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const entries = await sealFolder(finished);
    try {
      await rename(finished, dir);
      this.verified.set(dir, entries);
    } catch (error) {
      if (!existsSync(dir)) throw error;
    }
    return dir;
  }

  async list(): Promise<{ name: string; dir: string }[]> {
    return (await readdir(this.folder).catch(() => [])).map((name) => ({ name, dir: join(this.folder, name) }));
  }

  /** False where another process was first. */
  async remove(dir: string): Promise<boolean> {
    this.verified.delete(dir);
    // Moved first, so that nobody finds it half removed.
    const trash = this.scratchPath();
    await mkdir(trash, { recursive: true, mode: 0o700 });
    try {
      await rename(dir, join(trash, 'removed'));
      return true;
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
      return false;
    } finally {
      await removeTree(trash);
    }
  }
}

/** Marks a folder as used. False where it is not there. */
export function touch(dir: string): boolean {
  try {
    utimesSync(dir, new Date(), new Date());
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
}

// The cache is never flushed, so after a power failure a file of it may be cut short or gone. A seal lists what a
// finished folder held. One that no longer matches its seal is made again.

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
async function countIfWhole(dir: string): Promise<number | null> {
  const marks = sealOf(dir);
  for (const [i, [path, mark]] of (marks ?? []).entries()) {
    if ((i + 1) % PAUSE_EVERY === 0) await setImmediate();
    if (markOf(path, lookAt(dir, path)) !== mark) return null;
  }
  return marks?.length ?? null;
}

function sealOf(dir: string): Seal | null {
  try {
    return JSON.parse(readFileSync(join(dir, SEAL), 'utf8')) as Seal;
  } catch {
    return null;
  }
}

const LOOSE_OBJECT = /^objects\/[\da-f]{2}\/[\da-f]+$/;
const INDEX = /^index-[\da-f]+$/;

/** A repository gains objects and indexes after it was sealed. A damaged one is removed, and is then written again. */
async function dropDamagedAdditions(dir: string): Promise<void> {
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
