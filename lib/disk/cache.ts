import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../common/errors.js';
import { removeTree } from './scan.js';
import { countIfWhole, dropDamagedAdditions, sealFolder } from './seal.js';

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
    if (!(await touch(dir))) return null;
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
export async function touch(dir: string): Promise<boolean> {
  try {
    await utimes(dir, new Date(), new Date());
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
}
