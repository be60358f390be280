import { execFile } from 'node:child_process';
import { chmodSync, lstatSync, readdirSync, type Stats } from 'node:fs';
import { mkdir, open, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { codeOf } from '../common/errors.js';
import { ancestors, hasUnreadableName } from '../common/paths.js';
import { startProgram } from '../programs/launcher.js';

export interface Entry {
  kind: 'file' | 'link' | 'folder' | 'other';
  /** Differs after any change. It holds the change time, which no program can set back. */
  stamp: string;
}

/** Every entry under a folder, parents before their children. */
export type Listing = Map<string, Entry>;

export function entryAt(path: string): Entry | null {
  try {
    return entryOf(lstatSync(path), path);
  } catch {
    return null;
  }
}

function entryOf(stats: Stats, path: string): Entry {
  if (stats.isDirectory()) {
    // A folder that its owner cannot enter could be neither read nor cleared.
    if ((stats.mode & 0o700) !== 0o700) chmodSync(path, stats.mode | 0o700);
    return { kind: 'folder', stamp: String(stats.mode | 0o700) };
  }
  const kind = stats.isFile() ? 'file' : stats.isSymbolicLink() ? 'link' : 'other';
  return { kind, stamp: `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` };
}

/** A file's stamp without its change time, which is all that moving it alters. */
export function identityOf({ stamp }: Entry): string {
  return stamp.slice(0, stamp.lastIndexOf(':'));
}

/** Never follows a link. Adds `starts`, relative to `root`, and all below them to `listing`. */
export async function scan(root: string, starts: string[], listing: Listing = new Map()): Promise<Listing> {
  const queue = [...starts];
  // Synchronous calls are several times faster; the pauses keep heartbeats going.
  for (const [i, path] of queue.entries()) {
    if (i % 2000 === 1999) await setImmediate();
    const full = `${root}/${path}`;
    const entry = entryAt(full) ?? (hasUnreadableName(path) ? entryByBytes(full) : null);
    if (!entry) continue;
    listing.set(path, entry);
    if (entry.kind === 'folder') for (const name of namesIn(full)) queue.push(`${path}/${name}`);
  }
  return listing;
}

/** None for a folder that has gone since it was seen. */
function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}

/** Stands for all that has this name once it is decoded, with all that lies below it. */
function entryByBytes(path: string): Entry {
  const stampsIn = (folder: Buffer, wanted?: string): string[] =>
    readdirSync(folder, 'buffer')
      .filter((name) => wanted === undefined || name.toString() === wanted)
      .flatMap((name) => {
        const full = Buffer.concat([folder, Buffer.from('/'), name]);
        const stats = lstatSync(full);
        return [`${stats.ino}:${stats.ctimeMs}`, ...(stats.isDirectory() ? stampsIn(full) : [])];
      });
  return { kind: 'other', stamp: stampsIn(Buffer.from(dirname(path)), basename(path)).join() };
}

/** The entries of `these` that `those` lacks, or has in another state. */
export function changedIn(these: Listing, those: Listing): Listing {
  const rest: Listing = new Map();
  for (const [path, entry] of these) if (those.get(path)?.stamp !== entry.stamp) rest.set(path, entry);
  return rest;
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
    await rm(path, { recursive: true, force: true });
  } catch {
    // Go, for one, leaves folders that cannot be written to.
    await promisify(execFile)('chmod', ['-R', 'u+rwX', path]);
    await promisify(execFile)('rm', ['-rf', path]);
  }
}

export async function copyTree(from: string, to: string): Promise<void> {
  const { code, stderr } = await startProgram({ file: 'cp', args: ['-a', from, to], env: { PATH: process.env.PATH } })
    .exit;
  if (code !== 0) throw new Error(`${from} could not be copied: ${stderr.toString()}`);
}
