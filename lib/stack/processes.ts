import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../common/errors.js';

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
