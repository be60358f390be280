import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { InputError, messageOf, ServiceError } from '../lib/common/errors.js';
import { sha256 } from '../lib/common/hash.js';
import {
  type Answer,
  type Build,
  type Caller,
  digestsOf,
  type Progress,
  type Request,
  type Stack,
  type WorkerCopy,
} from './control.js';
import { note, writeJson } from './files.js';
import type { InstallContext } from './install.js';
import {
  type Launch,
  Part,
  type PartContext,
  readState,
  reservePort,
  type State,
  statePath,
  stopProcess,
  stopProcesses,
} from './part.js';
import { postgresUrl, preparePostgres } from './postgres.js';
import type { Lock } from './processes.js';
import { workerEnvironment } from './settings.js';
import { NAMESPACE, prepareTemporal, temporalAddress, uiUrl } from './temporal.js';

/** Keeps one home's Postgres, Temporal and worker running. */
export class Supervisor {
  private readonly state: State;
  private readonly postgres: Part;
  private readonly temporal: Part;
  private readonly worker: Part;
  private readonly stopping = new AbortController();
  private readonly listeners = new Set<Progress>();
  /** The values of every variable that a command has sent, by digest. */
  private readonly values = new Map<string, string>();
  private turns: Promise<unknown>;
  /** Resolves once no worker of an older schema is left. The next one migrates the ledger as it starts. */
  private drained: Promise<void> = Promise.resolve();

  private env: NodeJS.ProcessEnv = {};
  /** An outside Postgres, if any. */
  private databaseUrl: string | null = null;
  /** Null until the whole stack has run. Until then nothing is restarted, and each command tries its own settings. */
  private config: WorkerConfig | null = null;
  private pendingConfig: WorkerConfig | null = null;

  constructor(
    private readonly home: string,
    lock: Lock,
  ) {
    const state = readState(home);
    const { signal } = this.stopping;
    const progress: Progress = (text) => {
      note(text);
      for (const listener of this.listeners) listener(text);
    };
    const save = (): void => {
      if (lock.isHeld()) writeJson(statePath(home), state);
    };
    const shared: PartContext = { home, state, signal, progress, save };
    const context = (): InstallContext => ({ env: this.env, signal, progress });

    this.state = state;
    this.postgres = new Part('postgres', shared, () => preparePostgres(home, state, context()));
    this.temporal = new Part('temporal', shared, () => prepareTemporal(home, state, context()));
    this.worker = new Part('worker', shared, async () => {
      await this.drained;
      const config = this.pendingConfig ?? this.config;
      if (!config) throw new Error('No command has asked for a worker.');
      return prepareWorker(home, state, config, this.ledgerUrl());
    });
    this.turns = this.takeOver();
  }

  async answer(request: Request, progress: Progress): Promise<Answer> {
    if (request.kind === 'peek') return { kind: 'stack', stack: this.describe() };
    if (request.kind === 'values') {
      const known = request.digests.filter((digest) => this.values.has(digest));
      return { kind: 'values', values: Object.fromEntries(known.map((one) => [one, this.values.get(one) ?? ''])) };
    }
    const { env } = request.caller;
    for (const [name, digest] of Object.entries(digestsOf(this.home, env))) this.values.set(digest, env[name] ?? '');
    return { kind: 'stack', stack: await this.ensure(request.caller, progress) };
  }

  /** Commands take turns, so that two of them cannot replace the worker at once. */
  private async ensure(caller: Caller, progress: Progress): Promise<Stack | null> {
    this.listeners.add(progress);
    const turn = this.turns.then(() => this.bringUp(caller, progress));
    this.turns = turn.catch(() => {});
    try {
      return await turn;
    } catch (error) {
      if (!this.stopping.signal.aborted) throw error;
      throw new ServiceError('The local stack was stopped while this command waited for it. Run the command again.');
    } finally {
      this.listeners.delete(progress);
    }
  }

  /** Null unless every part runs. */
  private describe(): Stack | null {
    const { config } = this;
    const servers = this.describeServers();
    const { pid } = this.worker;
    if (!servers || !config || !pid) return null;
    return { ...servers, worker: { pid, taskQueue: config.taskQueue } };
  }

  private describeServers(): Stack | null {
    const { state, databaseUrl } = this;
    const temporal = this.temporal.pid;
    const postgres = databaseUrl ? null : this.postgres.pid;
    if (!temporal || !(postgres ?? databaseUrl) || this.stopping.signal.aborted) return null;
    return {
      temporal: { address: temporalAddress(state), namespace: NAMESPACE, pid: temporal },
      ui: { url: uiUrl(state) },
      postgres: { url: this.ledgerUrl(), pid: postgres },
      worker: null,
    };
  }

  /** Restarts what has died. */
  restartDeadParts(): void {
    if (!this.config || this.stopping.signal.aborted) return;
    for (const server of this.servers()) if (server.isDue) inBackground(server.ensure());
    if (this.servers().some((server) => server.pid === null)) return;
    this.retireMisdirectedWorker();
    if (this.worker.isDue) inBackground(this.worker.ensure());
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([this.postgres, this.temporal, this.worker].map((part) => part.settled()));
    await stopProcesses(this.state.processes);
  }

  /**
   * Adopts the processes that a killed supervisor left running, and ends those that were half started or half stopped.
   */
  private async takeOver(): Promise<void> {
    for (const record of this.state.processes.filter(({ phase }) => phase !== 'ready')) {
      const stopped = stopProcess(record).catch((error: unknown) => note(messageOf(error)));
      if (record.part !== 'worker') await stopped;
    }
    const { postgres, temporal, ui } = this.state.ports;
    const inUse = [...(this.postgres.pid ? [postgres] : []), ...(this.temporal.pid ? [temporal, ui] : [])];
    for (const port of inUse) if (port) await reservePort(port);
  }

  private async bringUp(caller: Caller, progress: Progress): Promise<Stack | null> {
    // This supervisor is stopping. An answer of null makes the command ask the next one.
    if (this.stopping.signal.aborted) return null;
    this.admit(caller);
    const outcomes = await Promise.allSettled(this.servers().map((server) => server.ensure()));
    const failures = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [messageOf(outcome.reason)] : []));
    if (failures.length > 0) throw new ServiceError(failures.join('\n\n'));

    await this.worker.settled();
    const config = this.configFor(caller);
    if (config === this.config) this.retireMisdirectedWorker();
    else if (this.config && hasNewerSchema(config.copy, this.config.copy)) {
      progress('Letting the old worker finish its steps');
      this.drained = this.worker.retire().catch((error: unknown) => note(messageOf(error)));
    } else inBackground(this.worker.retire());
    // If the new worker does not start, `restartDeadParts` brings the old one back.
    this.pendingConfig = config;
    try {
      await this.worker.ensure();
    } catch (error) {
      if (!caller.canLackWorker || this.stopping.signal.aborted) throw error;
      progress(`warning: No loop can go on. ${messageOf(error)}`);
      return this.describeServers();
    } finally {
      this.pendingConfig = null;
    }
    this.config = config;
    return this.describe();
  }

  /** Takes the caller's settings, unless it would write to another ledger than the worker reads. */
  private admit(caller: Caller): void {
    const embedded = postgresUrl(this.home, this.state);
    const wanted = caller.databaseUrl === embedded ? null : caller.databaseUrl;
    const adopted = this.config ? null : this.worker.pid;
    const { worker } = this.state;
    const differs = this.config
      ? wanted !== this.databaseUrl
      : adopted !== null && worker?.databaseHash !== hashUrl(wanted ?? embedded);
    if (differs) {
      throw new InputError(
        `The local stack in ${this.home} was started with another COUNTERSIGN_DATABASE_URL than this command has. ` +
          'Use the same value, or another COUNTERSIGN_HOME, or run `countersign down` first.',
      );
    }
    this.env = caller.env;
    this.databaseUrl = wanted;
    if (adopted && worker) this.config = { copy: worker.copy, taskQueue: worker.taskQueue, env: caller.env };
  }

  private configFor(caller: Caller): WorkerConfig {
    if (!this.config) return { copy: caller.copy, env: caller.env, taskQueue: caller.taskQueue };
    // Any command migrates the ledger, which the old worker could then no longer use.
    if (hasNewerSchema(caller.copy, this.config.copy)) return { ...this.config, copy: caller.copy };
    const config = caller.refreshWorker ? refreshConfig(this.config, caller) : this.config;
    return this.worker.pid === null && !isInstalled(config.copy) ? { ...config, copy: caller.copy } : config;
  }

  /** A server moves only if another program took its port while it was down. Then the worker has to follow. */
  private retireMisdirectedWorker(): void {
    const { worker } = this.state;
    const fits = worker?.address === temporalAddress(this.state) && worker.databaseHash === hashUrl(this.ledgerUrl());
    if (!fits && this.worker.pid !== null) inBackground(this.worker.retire());
  }

  private servers(): Part[] {
    return this.databaseUrl ? [this.temporal] : [this.postgres, this.temporal];
  }

  private ledgerUrl(): string {
    return this.databaseUrl ?? postgresUrl(this.home, this.state);
  }
}

function inBackground(work: Promise<unknown>): void {
  work.catch((error: unknown) => note(messageOf(error)));
}

/** What the worker is started with. It holds credentials, and so lives in memory alone. */
interface WorkerConfig {
  copy: WorkerCopy;
  env: NodeJS.ProcessEnv;
  taskQueue: string;
}

/** The same object unless the caller has a newer build. The task queue stays, since open loops wait on it. */
function refreshConfig(config: WorkerConfig, { copy }: Caller): WorkerConfig {
  return isNewer(copy.build, config.copy.build) ? { ...config, copy } : config;
}

function isInstalled({ node, script }: WorkerCopy): boolean {
  return existsSync(node) && existsSync(script);
}

/** Identifies a database in the state file, which must not hold its password. */
function hashUrl(url: string): string {
  return sha256(url);
}

/** Node would let each of the worker's two heaps set 32 MB aside for new objects. */
const SMALL_YOUNG_HEAP = '--max-semi-space-size=16';

function prepareWorker(home: string, state: State, config: WorkerConfig, databaseUrl: string): Launch {
  const { copy, taskQueue } = config;
  const address = temporalAddress(state);
  state.worker = { copy, taskQueue, address, databaseHash: hashUrl(databaseUrl) };
  const env = {
    ...workerEnvironment(config.env),
    COUNTERSIGN_HOME: home,
    COUNTERSIGN_DATABASE_URL: databaseUrl,
    COUNTERSIGN_TEMPORAL_ADDRESS: address,
    COUNTERSIGN_TASK_QUEUE: taskQueue,
    COUNTERSIGN_UI_URL: uiUrl(state),
    // Fewer arenas save memory, because each of glibc's keeps what it held at its busiest moment.
    MALLOC_ARENA_MAX: '2',
  };
  return {
    // Under Seatbelt, names such as .git/hooks cannot be written anywhere below the worker's own folder.
    command: { file: copy.node, args: [SMALL_YOUNG_HEAP, copy.script], env, cwd: join(home, 'logs') },
    ipc: true,
    isReady: ({ messages }) => messages.includes('ready'),
    advice: 'Fix that and try again. `countersign doctor` shows what this machine lacks.',
  };
}

function hasNewerSchema(offered: WorkerCopy, running: WorkerCopy): boolean {
  return (offered.build?.schema ?? 0) > (running.build?.schema ?? 0);
}

function isNewer(offered: Build | null, running: Build | null): boolean {
  if (!offered || !running) return offered !== null;
  return offered.id !== running.id && offered.builtAtMs > running.builtAtMs;
}
