import { lstatSync, lutimesSync, readFileSync, writeFileSync } from 'node:fs';
import { appendFile, rm, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { ancestors } from '../../common/paths.js';
import { PAUSE_EVERY } from './scan.js';
import type { Workspace } from './workspace.js';

// Tells which files of a workspace a command has read. A file whose access time is 0 gets a new one at its first read.

/** When each was first read or listed, in milliseconds. The root is `.`. */
export interface Reads {
  files: [path: string, atMs: number][];
  folders: [path: string, atMs: number][];
}

/** It counts among the files. A command that reads it has learned the names of all. */
export const INDEX = '.git/index';

/** Without these, `git status` would read every file, since each has another inode than the index has recorded. */
const TRUST_THE_INDEX = '[core]\n\tcheckStat = minimal\n\ttrustctime = false\n';

/** Call it on a clean workspace. Call what it gives as soon as the command has ended, before any scan. */
export async function watchReads(workspace: Workspace, files: string[]): Promise<() => Promise<Reads>> {
  const { root } = workspace;
  const folders = [...new Set(['.', ...files.flatMap(ancestors)])];
  if (!(await recordsReads(workspace.dir))) {
    const fromTheStart = (path: string): [string, number] => [path, 0];
    return async () => ({ files: files.map(fromTheStart), folders: folders.map(fromTheStart) });
  }

  await eachOf(files, (path) => forgetRead(join(root, path)));
  await workspace.takeAsClean();
  await eachOf(folders, (path) => forgetRead(join(root, path)));
  await appendFile(join(root, '.git/config'), TRUST_THE_INDEX);
  // Git also reads the files that are no older than its index.
  const later = new Date(Date.now() + 2000);
  await utimes(join(root, INDEX), 0, later).catch(() => undefined);

  const readAmong = async (paths: string[]): Promise<Reads['files']> => {
    const read: Reads['files'] = [];
    await eachOf(paths, (path) => {
      const atMs = accessTimeOf(join(root, path));
      if (atMs) read.push([path, atMs]);
    });
    return read;
  };
  return async () => ({ files: await readAmong([...files, INDEX]), folders: await readAmong(folders) });
}

/** A file system that is mounted with `noatime` does not. */
async function recordsReads(dir: string): Promise<boolean> {
  const probe = join(dir, 'probe');
  writeFileSync(probe, 'probe');
  forgetRead(probe);
  readFileSync(probe);
  const isRecorded = accessTimeOf(probe) !== 0;
  await rm(probe);
  return isRecorded;
}

function forgetRead(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats) lutimesSync(path, 0, stats.mtimeMs / 1000);
}

function accessTimeOf(path: string): number | null {
  try {
    return lstatSync(path).atimeMs;
  } catch {
    return null;
  }
}

async function eachOf(paths: string[], visit: (path: string) => void): Promise<void> {
  for (const [i, path] of paths.entries()) {
    if ((i + 1) % PAUSE_EVERY === 0) await setImmediate();
    visit(path);
  }
}
