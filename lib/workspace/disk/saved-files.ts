import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
} from 'node:fs';
import { chmod, mkdir, symlink, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ancestors } from '../../common/paths.js';
import { entryAt, makeFoldersAbove, removeTree } from './scan.js';

/** One entry of a writer's workspace, as a checkpoint holds it. */
export interface SavedFile {
  /** From the workspace's own folder, as in `work/src/a.ts` or `tmp/notes`. */
  path: string;
  /** `left-out` marks a checkpoint that had no room for everything. */
  kind: 'file' | 'link' | 'folder' | 'removed' | 'left-out';
  mode: number;
  modifiedMs: number;
  /** A file's bytes, or a link's target. */
  content: Uint8Array;
}

const PERMISSIONS = 0o777;
/** Only Linux tells where an open file is. */
const HAS_PROC = existsSync('/proc/self/fd');

export function entryWithoutContent(path: string, kind: SavedFile['kind']): SavedFile {
  return { path, kind, mode: 0, modifiedMs: 0, content: Buffer.alloc(0) };
}

/** Reads one entry under `dir`, where a program may still be at work. A pipe or a socket counts as not being there. */
export function readEntry(dir: string, path: string): SavedFile {
  const full = join(dir, path);
  const stats = lstatSync(full);
  const saved = { ...entryWithoutContent(path, 'folder'), mode: stats.mode & PERMISSIONS, modifiedMs: stats.mtimeMs };
  if (stats.isDirectory()) return saved;
  if (stats.isSymbolicLink()) return { ...saved, kind: 'link', content: readlinkSync(full, 'buffer') };
  if (!stats.isFile()) return entryWithoutContent(path, 'removed');
  return { ...saved, kind: 'file', content: readThroughNoLink(join(realpathSync(dir), path)) };
}

/**
 * The program could swap a folder for a link out of its sandbox at any moment, so the path is checked after opening.
 */
function readThroughNoLink(path: string): Buffer {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (HAS_PROC && readlinkSync(`/proc/self/fd/${file}`) !== path) throw new Error(`${path} has moved.`);
    return readFileSync(file);
  } finally {
    closeSync(file);
  }
}

/** Lays saved entries over `dir`, and never follows a link. */
export async function restoreEntries(dir: string, files: SavedFile[]): Promise<void> {
  // A folder sorts before what is in it.
  for (const file of files.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    if (file.kind === 'removed') await removeEntry(dir, file.path);
    else if (file.kind !== 'left-out') await putEntry(dir, file);
  }
}

async function removeEntry(dir: string, path: string): Promise<void> {
  const isReachable = ancestors(path).every((folder) => entryAt(join(dir, folder))?.kind === 'folder');
  if (isReachable) await removeTree(join(dir, path));
}

async function putEntry(dir: string, { path, kind, mode, modifiedMs, content }: SavedFile): Promise<void> {
  const full = join(dir, path);
  await makeFoldersAbove(dir, path);
  const isSameFolder = kind === 'folder' && entryAt(full)?.kind === 'folder';
  if (!isSameFolder) await removeTree(full);
  if (kind === 'link') return symlink(Buffer.from(content), full);
  if (kind === 'folder') await mkdir(full, { recursive: true });
  else await writeFile(full, content);
  await chmod(full, mode);
  // Build tools decide by this time what to rebuild.
  await utimes(full, modifiedMs / 1000, modifiedMs / 1000);
}
