import { existsSync, linkSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../common/errors.js';
import { readJson, writeJson } from './files.js';
import { identify, isAlive, type ProcessId } from './processes.js';

/*
 * A lock is a folder of numbered files, and belongs to the living process that the highest one names.
 * Nobody removes a dead holder's file to take its place, which two could do at once: they compete to create the next.
 */

export interface Holder extends ProcessId {
  /** Where a supervisor takes requests. Other holders have none. */
  control?: { port: number; token: string; protocol?: number };
}

export interface Lock {
  /** False once the folder has been deleted, even if it was then made anew. */
  isHeld(): boolean;
  release(): void;
}

export function holderOf(folder: string): Holder | null {
  return livingHolder(folder, highest(folder));
}

export function tryLock(folder: string, control?: Holder['control']): Lock | null {
  const last = highest(folder);
  if (livingHolder(folder, last)) return null;
  const path = join(folder, String(last + 1));
  try {
    writeJson(path, { ...identify(process.pid), control }, linkSync);
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return null;
    throw error;
  }
  // A slow contender can create a number that has since been used and cleared away.
  if (highest(folder) !== last + 1) return null;
  for (const old of numbers(folder).filter((n) => n <= last)) rmSync(join(folder, String(old)), { force: true });

  const isHeld = (): boolean => readJson<Holder>(path)?.pid === process.pid;
  return {
    isHeld,
    release() {
      if (isHeld()) writeJson(path, null);
    },
  };
}

function livingHolder(folder: string, n: number): Holder | null {
  const holder = readJson<Holder>(join(folder, String(n)));
  return holder && isAlive(holder) ? holder : null;
}

function highest(folder: string): number {
  return Math.max(0, ...numbers(folder));
}

function numbers(folder: string): number[] {
  return existsSync(folder) ? readdirSync(folder).map(Number).filter(Number.isInteger) : [];
}
