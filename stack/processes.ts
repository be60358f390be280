import { spawnSync } from 'node:child_process';
import { existsSync, linkSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../lib/common/errors.js';
import { readJson, writeJson } from './files.js';

// Identifies and ends processes, and lets one of them hold a lock.

/** Pids are reused, so a process is known by its start time as well. */
export interface ProcessId {
  pid: number;
  started: string;
}

const hasProc = process.platform === 'linux';

/** Null for a process that is gone, or a zombie. */
export function identify(pid: number): ProcessId | null {
  const started = hasProc ? startedByProc(pid) : startedByPs(pid);
  return started === null ? null : { pid, started };
}

export function isAlive(id: ProcessId): boolean {
  return identify(id.pid)?.started === id.started;
}

/** Sends `signal`, and SIGKILL after `graceMs`. Resolves once the process is gone, with whether it was running. */
export async function terminate(id: ProcessId, signal: NodeJS.Signals, graceMs: number): Promise<boolean> {
  if (!isAlive(id)) return false;
  sendSignal(id.pid, signal);
  sendSignal(id.pid, 'SIGCONT');
  const deadline = Date.now() + graceMs;
  while (isAlive(id)) {
    if (Date.now() > deadline) sendSignal(id.pid, 'SIGKILL');
    await sleep(20);
  }
  return true;
}

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    // macOS answers EPERM for a group that holds only zombies.
    if (codeOf(error) !== 'ESRCH' && pid > 0) throw error;
  }
}

export function commandLineOf(pid: number): string {
  return hasProc ? readProc(`${pid}/cmdline`).replaceAll('\0', ' ') : ps(pid, '-o', 'command=');
}

function startedByProc(pid: number): string | null {
  const stat = readProc(`${pid}/stat`);
  if (!stat) return null;
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, threads, ticksSinceBoot] = [fields[0], Number(fields[17]), fields[19]];
  // The main thread turns zombie while the others still hold the ports and files.
  if ((state === 'Z' || state === 'X') && threads <= 1) return null;
  return `${readProc('sys/kernel/random/boot_id').trim()}/${ticksSinceBoot}`;
}

function startedByPs(pid: number): string | null {
  const [state, ...started] = ps(pid, '-o', 'stat=', '-o', 'lstart=').split(/\s+/);
  return !state || state.startsWith('Z') ? null : started.join(' ');
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(codeOf(error) ?? '')) return '';
    throw error;
  }
}

function ps(pid: number, ...args: string[]): string {
  const env = { LC_ALL: 'C', TZ: 'UTC' };
  const result = spawnSync('/bin/ps', ['-ww', '-p', String(pid), ...args], { encoding: 'utf8', env });
  if (result.error) throw result.error;
  return result.stdout.trim();
}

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
