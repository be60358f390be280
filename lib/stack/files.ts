import { randomUUID } from 'node:crypto';
import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, messageOf, ServiceError } from '../common/errors.js';

export function lockFolder(home: string): string {
  return join(home, 'lock');
}

export function prepareHome(home: string): void {
  try {
    for (const folder of [lockFolder(home), join(home, 'logs')]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    // The group's search bit is left alone. Under root, Postgres may run as another account, which needs it to get in.
    if (statSync(home).mode & 0o067) chmodSync(home, 0o700);
  } catch (error) {
    throw new ServiceError(
      `Cannot keep the local stack's data in ${home}: ${messageOf(error)}. Set COUNTERSIGN_HOME to a folder of your own.`,
      { cause: error },
    );
  }
}

/** Empty for a file that is not there. */
export function readText(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return '';
    throw error;
  }
}

/** Null for a file that is missing, or that a power cut left unfinished. */
export function readJson<T>(path: string): T | null {
  const text = readText(path);
  try {
    return JSON.parse(text) as T;
  } catch {
    return null;
  }
}

/** No reader sees half of it, and no other user any of it. `place` gives the finished file its name. */
export function writeJson(path: string, value: unknown, place: (from: string, to: string) => void = renameSync): void {
  const partial = `${path}.${randomUUID()}`;
  try {
    writeFileSync(partial, JSON.stringify(value), { mode: 0o600 });
    place(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}
