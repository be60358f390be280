import { lstatSync, mkdirSync } from 'node:fs';
import { rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, ServiceError } from '../../common/errors.js';
import { sha256 } from '../../common/hash.js';

// Build tools split a path at a space, and the path of a Unix socket has to fit in about 100 bytes.

const PLAIN_PATH = /^[\w./+-]{1,64}$/;
/** Leaves room for the names that a program gives to a folder, and to a socket in it. */
const MAX_TEMP_CHARS = 48;

/** Where a home keeps its cache and its workspaces: in itself, unless its path is long or not plain. */
export function diskFolderOf(home: string): string {
  // Unlike /tmp, this is on a disk and outlasts a restart.
  return PLAIN_PATH.test(home) ? home : shortPathFor(home, '/var/tmp');
}

/** Lends a short path that leads to a temp folder. */
export async function withShortTemp<T>(folder: string, use: (path: string) => Promise<T>): Promise<T> {
  if (folder.length <= MAX_TEMP_CHARS) return use(folder);
  const link = shortPathFor(folder, '/tmp');
  await symlink(folder, link).catch((error: unknown) => {
    if (codeOf(error) !== 'EEXIST') throw error;
  });
  return use(link).finally(() => rm(link, { force: true }));
}

function shortPathFor(path: string, shared: string): string {
  const name = sha256(path).slice(0, 10);
  const shortPath = join(shared, `countersign-${process.getuid?.()}`, name);
  makeOwnFolder(dirname(shortPath));
  return shortPath;
}

/** Refuses a folder that another user made first or can write to, since that user could change what is judged. */
function makeOwnFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o022) === 0) return;
  throw new ServiceError(`Commands need ${folder}, but it is not a folder that only you can write to. Remove it.`);
}
