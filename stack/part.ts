import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { closeSync, openSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, ServiceError } from '../lib/common/errors.js';
import type { Progress, WorkerCopy } from './control.js';
import { followLog, logPath, note, readJson, startFailure } from './files.js';
import { type Command, howItEnded } from './install.js';
import { identify, isAlive, type ProcessId, sendSignal, terminate } from './processes.js';

// Keeps one process of the stack running, and records it and its port for the next supervisor.

export type PartName = 'postgres' | 'temporal' | 'worker';
type PortName = 'postgres' | 'temporal' | 'ui';

interface PartRecord extends ProcessId {
  part: PartName;
  phase: 'starting' | 'ready' | 'stopping';
}

/** What a supervisor leaves for the next. It holds no credentials. Only the lock's holder writes it. */
export interface State {
  ports: Partial<Record<PortName, number>>;
  processes: PartRecord[];
  worker: { copy: WorkerCopy; taskQueue: string; databaseHash: string; address: string } | null;
}

const STOP: Record<PartName, { signal: NodeJS.Signals; graceMs: number }> = {
  // A worker drains for up to 20 s.
  worker: { signal: 'SIGTERM', graceMs: 30_000 },
  temporal: { signal: 'SIGTERM', graceMs: 5000 },
  // On SIGTERM, Postgres would wait for its clients to leave.
  postgres: { signal: 'SIGINT', graceMs: 20_000 },
};

export function statePath(home: string): string {
  return join(home, 'stack.json');
}

export function readState(home: string): State {
  return { ports: {}, processes: [], worker: null, ...readJson<State>(statePath(home)) };
}

export function stopProcess(record: PartRecord): Promise<boolean> {
  return terminate(record, STOP[record.part].signal, STOP[record.part].graceMs);
}

/** Workers go first, since they need both servers to drain. Gives whether any process was there. */
export async function stopProcesses(records: PartRecord[]): Promise<boolean> {
  const workers = await Promise.all(records.filter(({ part }) => part === 'worker').map(stopProcess));
  const servers = await Promise.all(records.filter(({ part }) => part !== 'worker').map(stopProcess));
  return [...workers, ...servers].includes(true);
}

/** How to start a part, and how to tell that it has. */
export interface Launch {
  command: Command;
  ipc?: boolean;
  isReady(seen: { pid: number; logged: () => string; messages: unknown[] }): boolean;
  /** Set-up that needs the running part. */
  finish?(): Promise<void>;
  advice: string;
}

/** What the parts of one supervisor share. */
export interface PartContext {
  home: string;
  state: State;
  save(): void;
  signal: AbortSignal;
  progress: Progress;
}

const TITLES: Record<PartName, string> = { postgres: 'Postgres', temporal: 'Temporal', worker: 'the worker' };
const START_TIMEOUT_MS = 120_000;
/** A start can fail for a moment: Postgres, for one, waits for the last process of a killed server to go. */
const RETRY_DELAYS_MS = [200, 800];
const STEADY_MS = 10_000;
/** The wait after a death is the shorter one, so that loops go on within 15 s however often a part is killed. */
const MAX_BACKOFF_MS = { died: 8000, didNotStart: 30_000 };

/**
 * Keeps one process of the stack running.
 * It is detached and writes straight to its log, so it outlives the supervisor.
 */
export class Part {
  private record: PartRecord | undefined;
  private child: ChildProcess | undefined;
  private starting: Promise<void> | null = null;
  private lastStartMs = 0;
  private quickStarts = 0;

  constructor(
    private readonly name: PartName,
    private readonly context: PartContext,
    private readonly prepare: () => Promise<Launch>,
  ) {
    this.record = context.state.processes.find(({ part, phase }) => part === name && phase === 'ready');
  }

  /** Null unless the part is ready and alive. */
  get pid(): number | null {
    if (this.record?.phase !== 'ready') return null;
    return (this.child ? !hasEnded(this.child) : isAlive(this.record)) ? this.record.pid : null;
  }

  /** Whether the part is down and its back-off is over. After the first two deaths in a row, it restarts at once. */
  get isDue(): boolean {
    const maxMs = this.record ? MAX_BACKOFF_MS.died : MAX_BACKOFF_MS.didNotStart;
    const backoffMs = this.quickStarts < 3 ? 0 : Math.min(500 * 2 ** (this.quickStarts - 2), maxMs);
    return !this.starting && Date.now() >= this.lastStartMs + backoffMs && this.pid === null;
  }

  /** Starts the part unless it runs. Callers share one start. */
  async ensure(): Promise<void> {
    if (this.pid !== null) return;
    this.starting ??= this.start().finally(() => {
      this.starting = null;
      this.lastStartMs = Date.now();
    });
    await this.starting;
  }

  /** Resolves once the process is gone, though another may be started at once. */
  async retire(): Promise<void> {
    const { record } = this;
    if (!record) return;
    this.record = undefined;
    record.phase = 'stopping';
    const stopped = stopProcess(record);
    try {
      this.context.save();
    } finally {
      await stopped;
    }
  }

  /** Waits for a start that is under way, whatever comes of it. */
  async settled(): Promise<void> {
    await this.starting?.catch(() => {});
  }

  private async start(): Promise<void> {
    const { signal, progress } = this.context;
    signal.throwIfAborted();
    progress(`Starting ${TITLES[this.name]}`);
    const diedYoung = this.record?.phase !== 'ready' || Date.now() - this.lastStartMs < STEADY_MS;
    this.quickStarts = diedYoung ? this.quickStarts + 1 : 1;
    this.record = undefined;
    for (let attempt = 0; ; attempt++) {
      const launch = await this.prepare();
      signal.throwIfAborted();
      const startedMs = Date.now();
      try {
        return await this.launch(launch);
      } catch (error) {
        await this.retire();
        const delayMs = RETRY_DELAYS_MS[attempt];
        if (delayMs === undefined || Date.now() - startedMs > STEADY_MS) throw error;
        await sleep(delayMs, undefined, { signal });
      }
    }
  }

  private async launch(launch: Launch): Promise<void> {
    const { home, state, signal } = this.context;
    const log = logPath(home, this.name);
    const logged = followLog(log);
    const child = this.spawn(launch, log);
    const messages: unknown[] = [];
    let problem: string | undefined;
    child.on('message', (message) => messages.push(message));
    child.on('error', (error) => (problem = error.message));
    try {
      const id = child.pid === undefined ? null : identify(child.pid);
      const record: PartRecord | undefined = id ? { ...id, part: this.name, phase: 'starting' } : undefined;
      this.record = record;
      this.child = child;
      state.processes = [...state.processes.filter(isAlive), ...(record ? [record] : [])];
      this.context.save();

      const deadline = Date.now() + START_TIMEOUT_MS;
      while (!record || !launch.isReady({ pid: record.pid, logged, messages })) {
        await sleep(20, undefined, { signal });
        if (problem) throw new Error(problem);
        if (hasEnded(child)) throw new Error(`it ${howItEnded(child.exitCode, child.signalCode)}`);
        if (Date.now() > deadline) throw new Error(`it was not ready after ${START_TIMEOUT_MS / 1000} s`);
      }
      await launch.finish?.();
      record.phase = 'ready';
      this.context.save();
      note(`${this.name} is ready, pid ${record.pid}`);
    } catch (error) {
      throw startFailure(`Cannot start ${TITLES[this.name]}: ${messageOf(error)}.`, log, logged(), launch.advice);
    }
  }

  private spawn({ command: { file, args, ...options }, ipc }: Launch, log: string): ChildProcess {
    const output = openSync(log, 'a', 0o600);
    try {
      const child = spawn(file, args, {
        cwd: '/',
        ...options,
        detached: true,
        stdio: ['ignore', output, output, ...(ipc ? (['ipc'] as const) : [])],
      });
      return child.once('exit', (code, signal) => {
        note(`${this.name}, pid ${child.pid}, ${howItEnded(code, signal)}`);
        // Kill any children that it left in its process group.
        if (child.pid) sendSignal(-child.pid, 'SIGKILL');
      });
    } finally {
      closeSync(output);
    }
  }
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

const LOOPBACK = '127.0.0.1';
const reserved = new Set<number>();

/** The first of the preferred ports that is free, or else another. It stays reserved while this process lives. */
export async function choosePort(...preferred: (number | undefined)[]): Promise<number> {
  // Below the range of outgoing connections, one of which could take the port during a restart.
  const others = Array.from({ length: 100 }, () => randomInt(20_000, 32_000)).filter((port) => !reserved.has(port));
  for (const port of [...preferred, ...others]) {
    if (port !== undefined && (await isFree(port)) && (await reservePort(port))) return port;
  }
  throw new ServiceError(`Found no free port on ${LOOPBACK}. The local stack must be allowed to listen there.`);
}

/**
 * A port looks free until its server has started, and again while it restarts. So supervisors mark theirs by binding
 * the UDP port of the same number: that is atomic, seen by every user, and undone by the kernel after a kill.
 */
export function reservePort(port: number): Promise<boolean> {
  if (reserved.has(port)) return Promise.resolve(true);
  return new Promise((resolve) => {
    const socket = createSocket('udp4').unref();
    socket.once('error', () => socket.close(() => resolve(false)));
    socket.bind(port, LOOPBACK, () => {
      reserved.add(port);
      resolve(true);
    });
  });
}

async function isFree(port: number): Promise<boolean> {
  // macOS lets a loopback listener shadow another that listens on every address.
  if (process.platform === 'darwin' && (await answers(port))) return false;
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

function answers(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK, () => {
      socket.destroy();
      resolve(true);
    });
    socket.on('error', () => resolve(false));
  });
}
