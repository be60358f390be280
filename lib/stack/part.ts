import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../common/errors.js';
import { followLog, logPath, note, startFailure } from './logs.js';
import { identify, isAlive, sendSignal } from './processes.js';
import type { Progress } from './protocol.js';
import { type PartName, type PartRecord, type State, stopProcess } from './state.js';
import { type Command, howItEnded } from './tools.js';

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
