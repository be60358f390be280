import { chmodSync, copyFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { ServiceError } from '../common/errors.js';
import { readText } from './files.js';

const LOGS = ['supervisor', 'postgres', 'temporal', 'worker'] as const;
const MAX_LOG_BYTES = 5 * 1024 * 1024;
const QUOTED_LINES = 15;

export type LogName = (typeof LOGS)[number];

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
