import { chmodSync, lstatSync, readdirSync, rmSync, type Stats, unlinkSync } from 'node:fs';
import { mkdir, open, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { execa } from 'execa';
import { codeOf } from '../../common/errors.js';
import { ancestors, hasUnreadableName } from '../../common/paths.js';

export interface Entry {
  kind: 'file' | 'link' | 'folder' | 'other';
  /**
   * Differs after any change: it holds the change time, which no program can set back.
   * A string would double a scan's cost.
   */
  stamp: number[];
}

/** Every entry under a folder, parents before their children. */
export type Listing = Map<string, Entry>;

export function entryAt(path: string): Entry | null {
  try {
    const stats = lstatSync(path);
    // A folder that its owner cannot enter could be neither read nor cleared.
    if (stats.isDirectory() && (stats.mode & 0o700) !== 0o700) chmodSync(path, stats.mode | 0o700);
    return entryOf(stats);
  } catch {
    return null;
  }
}

export function entryOf(stats: Stats): Entry {
  if (stats.isDirectory()) return { kind: 'folder', stamp: [stats.mode | 0o700] };
  const kind = stats.isFile() ? 'file' : stats.isSymbolicLink() ? 'link' : 'other';
  return { kind, stamp: [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs] };
}

/** Whether nothing has happened to an entry between two looks. Both may have found none. */
export function isSameEntry(a: Entry | null | undefined, b: Entry | null | undefined): boolean {
  if (!a || !b) return !a && !b;
  return a.kind === b.kind && a.stamp.length === b.stamp.length && a.stamp.every((part, i) => part === b.stamp[i]);
}

export function writtenAtMs(entry: Entry | undefined): number {
  return entry?.stamp[2] ?? 0;
}

export function changedAtMs(entry: Entry | undefined): number {
  return entry?.stamp[3] ?? 0;
}

/** A file's stamp without its change time, which is all that moving it alters. */
export function identityOf({ stamp }: Entry): string {
  return stamp.slice(0, -1).join();
}

/** Synchronous calls are several times faster. A pause after so many keeps heartbeats going. */
export const PAUSE_EVERY = 2000;

/** Lists `starts`, relative to `root`, and all below them but the names that it `skips`. It never follows a link. */
export async function scan(root: string, starts: string[], skips?: (name: string) => boolean): Promise<Listing> {
  const listing: Listing = new Map();
  const queue = [...starts];
  for (const [i, path] of queue.entries()) {
    if ((i + 1) % PAUSE_EVERY === 0) await setImmediate();
    const entry = lookAt(root, path);
    if (!entry) continue;
    listing.set(path, entry);
    if (entry.kind !== 'folder') continue;
    for (const name of namesIn(`${root}/${path}`)) if (!skips?.(name)) queue.push(`${path}/${name}`);
  }
  return listing;
}

/** As `entryAt`, for a name that a folder has listed, which need not be UTF-8. */
export function lookAt(root: string, path: string): Entry | null {
  const full = `${root}/${path}`;
  return entryAt(full) ?? (hasUnreadableName(path) ? entryByBytes(full) : null);
}

/** None for a folder that has gone since it was seen. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}

/** For a name that is not UTF-8. One entry covers every file whose name decodes to it, and all that lies below them. */
function entryByBytes(path: string): Entry | null {
  const stampsIn = (folder: Buffer, wanted?: string): number[] =>
    readdirSync(folder, 'buffer')
      .filter((name) => wanted === undefined || name.toString() === wanted)
      .flatMap((name) => {
        const full = Buffer.concat([folder, Buffer.from('/'), name]);
        const stats = lstatSync(full);
        return [stats.ino, stats.ctimeMs, ...(stats.isDirectory() ? stampsIn(full) : [])];
      });
  const stamp = stampsIn(Buffer.from(dirname(path)), basename(path));
  return stamp.length > 0 ? { kind: 'other', stamp } : null;
}

/** Replaces whatever else stands where a folder above `path` should be. */
export async function makeFoldersAbove(root: string, path: string): Promise<void> {
  for (const folder of ancestors(path).map((name) => join(root, name))) {
    if (entryAt(folder)?.kind === 'folder') continue;
    await rm(folder, { force: true });
    await mkdir(folder);
  }
}

/** The start of a file that a command left. Null for a link, a pipe or anything else that is not a plain file. */
export async function readPlainFile(path: string, maxBytes: number): Promise<Buffer | null> {
  if (entryAt(path)?.kind !== 'file') return null;
  const file = await open(path);
  try {
    const buffer = Buffer.alloc(Math.min(maxBytes, (await file.stat()).size));
    return buffer.subarray(0, (await file.read(buffer, 0, buffer.length, 0)).bytesRead);
  } finally {
    await file.close();
  }
}

export async function removeTree(path: string): Promise<void> {
  try {
    // Most are a file or a few, for which the thread pool costs more than the work.
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats && unlinkSync(path);
    const inside = readdirSync(path, { withFileTypes: true });
    const isSmall = inside.length < 10 && inside.every((entry) => entry.isFile());
    const whole = { recursive: true, force: true };
    if (isSmall) rmSync(path, whole);
    else await rm(path, whole);
  } catch {
    // Go, for one, leaves folders that cannot be written to.
    await execa('chmod', ['-R', 'u+rwX', path]);
    await execa('rm', ['-rf', path]);
  }
}

export async function copyTree(from: string, to: string): Promise<void> {
  await execa('cp', ['-a', from, to], { stdin: 'ignore' });
}
