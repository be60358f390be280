import { randomUUID } from 'node:crypto';
import { chmodSync, copyFileSync, mkdirSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { messageOf, ServiceError } from '../lib/common/errors.js';
import { readText } from '../lib/common/files.js';

// The files and logs in a home.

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

const LOGS = ['supervisor', 'postgres', 'temporal', 'worker'] as const;
const MAX_LOG_BYTES = 5 * 1024 * 1024;
const QUOTED_LINES = 15;

type LogName = (typeof LOGS)[number];

export function logPath(home: string, name: LogName): string {
  return join(home, 'logs', `${name}.log`);
}

/**
 * Rotates by copying and truncating.
 * A rename would not do, because each process keeps its log open and appends to it.
 */
export function trimLogs(home: string): void {
  for (const path of LOGS.map((name) => logPath(home, name))) {
    if (sizeOf(path) <= MAX_LOG_BYTES) continue;
    try {
      copyFileSync(path, `${path}.1`);
      chmodSync(`${path}.1`, 0o600);
    } finally {
      truncateSync(path);
    }
  }
}

/** Gives a reader of whatever is logged from now on. */
export function followLog(path: string): () => string {
  const start = sizeOf(path);
  return () => {
    const bytes = Buffer.from(readText(path));
    return bytes.subarray(bytes.length < start ? 0 : start).toString();
  };
}

export function lastLines(text: string): string {
  const lines = stripVTControlCharacters(text)
    .split('\n')
    .filter((line) => line.trim());
  return lines
    .slice(-QUOTED_LINES)
    .map((line) => `  ${line.slice(0, 400)}`)
    .join('\n');
}

export function startFailure(cause: string, path: string, logged: string, advice: string): ServiceError {
  const quote = logged.trim() ? `The end of ${path}:\n${lastLines(logged)}` : `It wrote nothing to ${path}.`;
  return new ServiceError(`${cause} ${quote}\n${advice}`);
}

/** The supervisor's standard error is its log. */
export function note(text: string): void {
  console.error(`${new Date().toISOString()} ${text}`);
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}
