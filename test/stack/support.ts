import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { vi } from 'vitest';
import { packagePath } from '../../lib/common/package.js';
import { diskFolderOf } from '../../lib/workspace/disk/short-paths.js';
import { lockFolder } from '../../stack/files.js';
import { holderOf, identify } from '../../stack/processes.js';
import { readSettings, type Settings } from '../../stack/settings.js';
import { type EnsureOptions, ensureStack, peekStack, type Stack, stopStack } from '../../stack/stack.js';

export const STAND_IN = packagePath('test/stack/stand-in-worker.mjs');
export const ENSURE = packagePath('test/stack/ensure-stack.mjs');
export const run = promisify(execFile);

/** A home of its own, with a space in its path, inside a 0700 folder. */
export class TestHome {
  readonly folder = mkdtempSync(join(tmpdir(), 'countersign-stack-'));
  readonly home = join(this.folder, 'my home');

  settings(env: NodeJS.ProcessEnv = {}): Settings {
    return readSettings({ ...process.env, COUNTERSIGN_HOME: this.home, STAND_IN_FOLDER: this.folder, ...env });
  }

  ensure(env: NodeJS.ProcessEnv = {}, options: EnsureOptions = {}): Promise<Stack> {
    const standIn = { script: STAND_IN, build: { id: 'first', builtAtMs: 1000 }, ...options.standIn };
    return ensureStack(this.settings(env), { ...options, standIn });
  }

  /** Resolves only once the command has ended and its pipes have closed. */
  async ensureInCommand(): Promise<Stack> {
    const args = [ENSURE, packagePath('dist'), STAND_IN];
    return JSON.parse((await run(process.execPath, args, { env: this.settings().env })).stdout);
  }

  /** Waits, starting nothing, for the whole stack to run. */
  recovered(): Promise<Stack> {
    return vi.waitUntil(() => peekStack(this.settings()), { timeout: 30_000, interval: 50 });
  }

  supervisorPid(): number {
    return holderOf(lockFolder(this.home))!.pid;
  }

  workerSaw(stack: Stack): Record<string, string> {
    return JSON.parse(readFileSync(join(this.folder, `${stack.worker!.pid}.json`), 'utf8'));
  }

  async remove(): Promise<void> {
    await stopStack(this.settings());
    for (const folder of [diskFolderOf(this.home), this.folder]) rmSync(folder, { recursive: true, force: true });
  }
}

export function pidsOf(stack: Stack): number[] {
  return [stack.postgres.pid, stack.temporal.pid, stack.worker?.pid].filter((pid) => typeof pid === 'number');
}

export function isRunning(pid: number): boolean {
  return identify(pid) !== null;
}

export async function gone(...pids: number[]): Promise<void> {
  await vi.waitUntil(() => !pids.some(isRunning), { timeout: 30_000, interval: 20 });
}

export async function kill(...pids: number[]): Promise<void> {
  for (const pid of pids) process.kill(pid, 'SIGKILL');
  await gone(...pids);
}

export async function query(url: string, sql: string): Promise<any[]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

export async function withTemporal<T>(stack: Stack, use: (client: Client) => Promise<T>): Promise<T> {
  const connection = await Connection.connect({ address: stack.temporal.address });
  try {
    return await use(new Client({ connection, namespace: stack.temporal.namespace }));
  } finally {
    await connection.close();
  }
}
