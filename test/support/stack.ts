import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import pg from 'pg';
import { afterAll, beforeAll, inject } from 'vitest';
import { connect, type Countersign, type Loop, type StartOptions } from '../../client/index.js';
import { isAboutEarlier } from '../../examples/model/replies.js';
import { startModelServer } from '../../examples/model/server.js';
import type { ModelRequest, Reply } from '../../examples/model/types.js';
import { packagePath } from '../../lib/common/package.js';
import { connectTemporal } from '../../lib/temporal/client.js';
import { folder } from './files.js';

export const CLI = packagePath('dist/cli/main.js');

/** Optimising, and collecting garbage on several threads, cost a process that lives for seconds more than they save. */
const SHORT_LIVED = ['--no-opt', '--single-threaded-gc'];

export const unique = (name: string) => `${name}-${randomBytes(4).toString('hex')}`;

export interface Ran {
  code: number;
  stdout: string;
  stderr: string;
  /** Standard output, parsed. */
  readonly json: any;
}

export function runCli(
  args: string[],
  { input, ...options }: { cwd?: string; env: NodeJS.ProcessEnv; input?: string },
): Promise<Ran> {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [...SHORT_LIVED, CLI, ...args],
      { cwd: '/', ...options, maxBuffer: 1 << 28 },
      (error, stdout, stderr) =>
        resolve({
          code: Number(error?.code ?? 0),
          stdout,
          stderr,
          get json() {
            return JSON.parse(stdout);
          },
        }),
    ).stdin!.end(input);
  });
}

/** Polls until `probe` gives something truthy. */
export async function until<T>(
  probe: () => T | Promise<T>,
  what = probe.toString(),
): Promise<NonNullable<Exclude<T, false>>> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(100)) {
    const found = await probe();
    if (found) return found as NonNullable<Exclude<T, false>>;
  }
  throw new Error(`It never came true: ${what}`);
}

type Script = (request: ModelRequest) => Reply | Promise<Reply>;

/** A ledger, a task queue, a worker process and a scripted model of its own, on the run's Temporal and Postgres. */
export class TestStack {
  env!: NodeJS.ProcessEnv;
  home!: string;
  countersign!: Countersign;
  temporal!: Client;
  model!: Awaited<ReturnType<typeof startModelServer>>;
  worker: ChildProcess | null = null;
  private scripts = new Map<string, Script>();
  private workers: ChildProcess[] = [];
  private pool!: pg.Pool;

  /** `build` is the package whose worker starts. Nothing else touches the ledger until it is used. */
  async open(env: NodeJS.ProcessEnv = {}, build = packagePath()) {
    const servers = inject('servers');
    const name = unique('test').replace('-', '_');
    const admin = new pg.Client(servers.postgres);
    await admin.connect();
    await admin.query(`CREATE DATABASE ${name}`).finally(() => admin.end());
    const databaseUrl = Object.assign(new URL(servers.postgres), { pathname: name }).href;
    this.pool = new pg.Pool({ connectionString: databaseUrl }).on('error', () => {});
    this.model = await startModelServer(
      (request) => {
        const script = [...this.scripts].find(([task]) => request.prompt.includes(task))?.[1];
        if (!script) throw new Error('No script has this task.');
        return script(request);
      },
      { models: ['in-house'] },
    );
    this.home = folder();
    this.env = {
      ...process.env,
      COUNTERSIGN_HOME: this.home,
      COUNTERSIGN_DATABASE_URL: databaseUrl,
      COUNTERSIGN_TEMPORAL_ADDRESS: servers.temporal,
      COUNTERSIGN_UI_URL: servers.ui,
      COUNTERSIGN_TASK_QUEUE: name,
      ANTHROPIC_BASE_URL: this.model.url,
      ...env,
    };
    this.countersign = await connect({ env: this.env, cwd: folder() });
    this.temporal = await connectTemporal({ address: servers.temporal, namespace: 'default' });
    await this.startWorker({}, build);
  }

  /** Its log is worker.log in its home. */
  async startWorker(env: NodeJS.ProcessEnv = {}, build = packagePath()) {
    const all = { ...this.env, ...env };
    const log = openSync(join(all.COUNTERSIGN_HOME!, 'worker.log'), 'a');
    const worker = spawn(process.execPath, [...SHORT_LIVED, join(build, 'dist/workers/main.js')], {
      env: all,
      stdio: ['ignore', log, log, 'ipc'],
    });
    this.workers.push((this.worker = worker));
    if (this === shared) appendFileSync(inject('sharedWorkers'), `${worker.pid}\n`);
    const [message] = await Promise.race([once(worker, 'message'), once(worker, 'exit')]);
    if (message !== 'ready') throw new Error(`The worker did not start: see ${all.COUNTERSIGN_HOME}/worker.log`);
    return worker;
  }

  async killWorker(signal: NodeJS.Signals = 'SIGKILL', worker = this.worker) {
    if (worker && worker.exitCode === null && worker.signalCode === null && worker.kill(signal))
      await once(worker, 'exit');
  }

  /** Gives a task of its own, whose model calls this script answers. */
  script(script: Script, task = `Do ${unique('task')}`): string {
    this.scripts.set(task, script);
    return task;
  }

  /** The model calls that were made for a task. */
  calls(task: string, role?: ModelRequest['role']) {
    return this.model.requests.filter(
      (request) => request.prompt.includes(task) && (role ?? request.role) === request.role,
    );
  }

  /** Those for a reviewer's verdict, without the questions about earlier findings. */
  reviews(task: string) {
    return this.calls(task, 'reviewer').filter((request) => !isAboutEarlier(request));
  }

  start(options: Partial<StartOptions>) {
    return this.countersign.start({ task: 'Make the answer 42', ...options });
  }

  /** Starts a loop and waits until it ends or needs a person. */
  async run(options: Partial<StartOptions>): Promise<Loop> {
    return (await this.start(options)).wait();
  }

  /** Waits until the loop is as `test` wants it. */
  when(id: string, test: (loop: Loop) => unknown): Promise<Loop> {
    return until(async () => {
      const loop = await this.countersign.get(id).status();
      return test(loop) ? loop : null;
    }, test.toString());
  }

  cli(args: string[], cwd?: string, env: NodeJS.ProcessEnv = {}) {
    return runCli(args, { cwd, env: { ...this.env, ...env } });
  }

  async sql(text: string, values: unknown[] = []): Promise<any[]> {
    return (await this.pool.query(text, values)).rows;
  }

  /** All that was logged under a name, such as `writer`, which for a command agent holds its prompt. */
  async logged(id: string, name: string, round?: number): Promise<string> {
    const sql = 'SELECT text FROM logs WHERE loop_id = $1 AND name = $2 AND round = coalesce($3, round) ORDER BY seq';
    return (await this.sql(sql, [id, name, round])).map(({ text }) => text).join('\n');
  }

  /** The ids of the workflows that one has started as its children, in order. */
  async childrenOf(id: string): Promise<string[]> {
    const { events } = await this.temporal.workflow.getHandle(id).fetchHistory();
    return events!.flatMap(
      (event) => event.childWorkflowExecutionStartedEventAttributes?.workflowExecution?.workflowId ?? [],
    );
  }

  async close() {
    await Promise.all(this.workers.map((worker) => this.killWorker('SIGKILL', worker)));
    await Promise.all([
      this.countersign?.close(),
      this.temporal?.connection.close(),
      this.model?.close(),
      this.pool?.end(),
    ]);
  }
}

/** One stack for the tests of a file. `env` is added to the worker's and the CLI's. */
export function useStack(env: NodeJS.ProcessEnv = {}): TestStack {
  const stack = new TestStack();
  beforeAll(() => stack.open(env));
  afterAll(() => stack.close());
  return stack;
}

let shared: TestStack | undefined;
let sharedOpened: Promise<void> | undefined;

/** Spares a worker's start. It is for a file whose tests look only at their own loops, and leave the usual worker running. */
export function useSharedStack(): TestStack {
  const stack = (shared ??= new TestStack());
  beforeAll(() => (sharedOpened ??= stack.open()));
  return stack;
}
