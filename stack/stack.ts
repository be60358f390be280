import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, existsSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ServiceError } from '../lib/common/errors.js';
import { packagePath } from '../lib/common/package.js';
import { ask, type Build, type Caller, type Progress, PROTOCOL, type Stack, type WorkerCopy } from './control.js';
import { followLog, lockFolder, logPath, prepareHome, readJson, startFailure } from './files.js';
import { readState, stopProcesses } from './part.js';
import { holderOf, terminate, tryLock } from './processes.js';
import { serverEnvironment, type Settings, withAbsolutePaths } from './settings.js';

export type { Stack };

export interface EnsureOptions {
  /** Restart the worker if this command brings a newer build. */
  refreshWorker?: boolean;
  /** Where the worker does not start, say so and give the servers alone. */
  canLackWorker?: boolean;
  onProgress?: Progress;
  /** For tests: a stand-in for this package's worker and its build. */
  standIn?: Partial<WorkerCopy>;
}

/** Longer than a supervisor can take to stop its parts. */
const HANDOVER_MS = 60_000;
const POLL_MS = 20;

/** Starts whatever is not running, and resolves once all of it is ready. */
export async function ensureStack(settings: Settings, options: EnsureOptions = {}): Promise<Stack> {
  const outside = outsideStack(settings);
  if (outside) return outside;

  const request = { kind: 'ensure', caller: describeCaller(settings, options) } as const;
  const log = logPath(settings.home, 'supervisor');
  let started: { child: ChildProcess; logged: () => string } | null = null;
  let lastHolder: number | undefined;
  let deadline = Date.now() + HANDOVER_MS;
  while (Date.now() < deadline) {
    const holder = holderOf(lockFolder(settings.home));
    if (holder?.control && (holder.control.protocol ?? 1) < PROTOCOL) {
      // Killed, and not asked to stop, so that the next one takes its servers over as they run.
      await terminate(holder, 'SIGKILL', HANDOVER_MS);
      continue;
    }
    const stack = await ask(holder, request, options.onProgress);
    if (stack) return stack;

    // The time spent on a supervisor that was then killed does not count against the next.
    if (holder?.pid !== lastHolder) deadline = Date.now() + HANDOVER_MS;
    lastHolder = holder?.pid;
    if (started?.child.exitCode) {
      throw startFailure("The local stack's supervisor failed.", log, started.logged(), 'Fix that, then try again.');
    }
    // A supervisor that loses the lock to another exits with 0.
    if (!holder && (!started || started.child.exitCode === 0 || started.child.signalCode)) {
      prepareHome(settings.home);
      started = { logged: followLog(log), child: spawnSupervisor(settings, log) };
    }
    await sleep(POLL_MS);
  }
  throw new ServiceError(`No supervisor answers for ${settings.home}. See ${log}, run \`countersign down\` and retry.`);
}

/** The stack if all of it is running. Never starts anything. */
export async function peekStack(settings: Settings): Promise<Stack | null> {
  return outsideStack(settings) ?? ask(holderOf(lockFolder(settings.home)), { kind: 'peek' });
}

/** Whether this home has a local stack, but no supervisor is running. */
export function isStopped(settings: Settings): boolean {
  return outsideStack(settings) === null && holderOf(lockFolder(settings.home)) === null;
}

/** Stops all that runs for this home, and says whether anything did. The data stays. */
export async function stopStack({ home }: Settings): Promise<boolean> {
  const folder = lockFolder(home);
  let ran = false;
  while (existsSync(folder)) {
    // Holding the lock keeps a new supervisor from adopting the parts while they stop.
    const lock = tryLock(folder);
    if (lock) {
      const partsRan = await stopProcesses(readState(home).processes).finally(() => lock.release());
      return partsRan || ran;
    }

    const holder = holderOf(folder);
    if (holder?.control) ran = (await terminate(holder, 'SIGTERM', HANDOVER_MS)) || ran;
    else await sleep(POLL_MS);
  }
  return ran;
}

function outsideStack({ temporal, databaseUrl, uiUrl }: Settings): Stack | null {
  if (!temporal || !databaseUrl) return null;
  return {
    temporal: { ...temporal, pid: null },
    ui: { url: uiUrl },
    postgres: { url: databaseUrl, pid: null },
    worker: null,
  };
}

function describeCaller({ env, databaseUrl, taskQueue }: Settings, options: EnsureOptions): Caller {
  const copy: WorkerCopy = {
    node: process.execPath,
    script: packagePath('dist/workers/main.js'),
    build: readJson<Build>(packagePath('dist/build.json')),
    ...options.standIn,
  };
  const { refreshWorker = false, canLackWorker } = options;
  return { env: withAbsolutePaths(env), databaseUrl, taskQueue, copy, refreshWorker, canLackWorker };
}

function spawnSupervisor({ home, env }: Settings, log: string): ChildProcess {
  const output = openSync(log, 'a', 0o600);
  const child = spawn(process.execPath, [packagePath('dist/stack/supervisor-main.js'), home], {
    cwd: '/',
    env: serverEnvironment(env),
    detached: true,
    stdio: ['ignore', output, output],
  });
  closeSync(output);
  // A failed spawn shows in `exitCode`.
  child.on('error', () => {}).unref();
  return child;
}
