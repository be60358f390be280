import { availableParallelism } from 'node:os';
import { NativeConnection, Worker, type WorkerOptions as TemporalWorkerOptions } from '@temporalio/worker';
import pLimit from 'p-limit';
import { createActivities } from '../activities/index.js';
import { InputError } from '../lib/common/errors.js';
import { packagePath } from '../lib/common/package.js';
import { Ledger } from '../lib/ledger/ledger.js';
import { bindNamespace, migrate } from '../lib/ledger/migrate.js';
import {
  connectTemporal,
  hasSearchAttributes,
  namespaceIdOf,
  registerSearchAttributes,
} from '../lib/temporal/client.js';
import { bypassingProxy } from '../lib/workspace/commands/proxy.js';
import { Disk } from '../lib/workspace/disk/disk.js';
import { keyringOf } from '../stack/control.js';
import { readState } from '../stack/part.js';
import { postgresUrl } from '../stack/postgres.js';
import { readSettings, trustsSignals } from '../stack/settings.js';
import { ensureStack } from '../stack/stack.js';
import { taskQueues } from '../workflows/loop/names.js';
import { CheckSlots } from './check-slots.js';
import { noteStepsInFlight, retryLostSteps } from './lost-steps.js';
import { sendOutbox, tidyCache, watchRubrics } from './pollers.js';
import { reconcile } from './reconcile.js';
import { installRuntime, type Telemetry } from './runtime.js';
import { restartOlderWorkflows } from './upgrade.js';
import { watchForBugs } from './watchdog.js';

export interface WorkerOptions extends Telemetry {
  /** Model calls at once. Default: `COUNTERSIGN_MAX_AGENTS`, or 100. */
  maxAgents?: number;
  /** Checks and captures at once. Default: `COUNTERSIGN_MAX_CHECKS`, or the number of cores and at least 3. */
  maxChecks?: number;
  /** What its agents and commands see, where that is not the environment that finds the stack. */
  agentEnv?: NodeJS.ProcessEnv;
}

export interface RunningWorker {
  /** Rejects if the worker fails for good. */
  running: Promise<unknown>;
  /** Lets steps in flight finish for a while, then hands the rest back. */
  stop(): Promise<void>;
}

const DRAIN = '15s';
const PATIENCE_MS = 30 * 60_000;
/** On the draft, with the base's tests, and on the base's source. */
const RUNS_OF_A_CHECK = 3;
/** A `setup` mostly waits for the network. */
const SETUPS_PER_CHECK = 4;

export async function startWorker(env: NodeJS.ProcessEnv, options: WorkerOptions = {}): Promise<RunningWorker> {
  const settings = readSettings(env);
  const maxAgents = options.maxAgents ?? count(env, 'COUNTERSIGN_MAX_AGENTS') ?? 100;
  const maxChecks =
    options.maxChecks ?? count(env, 'COUNTERSIGN_MAX_CHECKS') ?? Math.max(RUNS_OF_A_CHECK, availableParallelism());
  const log = installRuntime(env, options);
  const stack = await ensureStack(settings);

  // Each check of a base holds a connection for its lock.
  const ledger = new Ledger(stack.postgres.url, {
    patienceMs: PATIENCE_MS,
    connections: maxChecks + 10,
    // An outside Postgres may stand behind a pooler, which would mix up the statements of its clients.
    prepares: stack.postgres.url === postgresUrl(settings.home, readState(settings.home)),
  });
  await migrate(ledger);
  const client = await connectTemporal(stack.temporal);
  await bindNamespace(ledger, await namespaceIdOf(client), env);
  await registerSearchAttributes(client);
  const { address, namespace, apiKey, tls } = stack.temporal;
  // Temporal's native client takes its proxy from the process's variables, for loopback too.
  Object.assign(process.env, bypassingProxy(process.env));
  const connection = await NativeConnection.connect({ address, apiKey, tls });

  const disk = new Disk(settings.home);
  await restartOlderWorkflows(ledger, client, settings.taskQueue, log);
  await retryLostSteps(client, disk, log);
  const keyring = keyringOf(settings.home);
  const checkSlots = new CheckSlots(maxChecks);
  const checkQueue = pLimit(maxChecks);
  const activities = createActivities({
    ledger,
    disk,
    env: options.agentEnv ?? env,
    keyring,
    trustsSignals: trustsSignals(settings),
    hasSearchAttributes: () => hasSearchAttributes(client),
    checkQueue,
    areChecksIdle: () => checkQueue.activeCount === 0,
    setupQueue: pLimit(SETUPS_PER_CHECK * maxChecks),
    lendCheckSlot: checkSlots.lend,
    heartbeatMs: settings.heartbeatMs,
    pollMs: settings.pollMs,
  });
  const queues = taskQueues(settings.taskQueue);
  const common = {
    connection,
    namespace,
    shutdownGraceTime: DRAIN,
    maxHeartbeatThrottleInterval: '1s',
    interceptors: { activity: [noteStepsInFlight(disk)] },
  } satisfies Partial<TemporalWorkerOptions>;
  const workers = await Promise.all([
    Worker.create({
      ...common,
      taskQueue: queues.control,
      activities: activities.control,
      workflowBundle: { codePath: packagePath('dist/workflow-bundle.js') },
      // A loop that waits for a person is cheap to replay and dear to keep.
      maxCachedWorkflows: 200,
      // After a crash, a loop's next task goes to whichever worker is alive.
      stickyQueueScheduleToStartTimeout: '1s',
    }),
    Worker.create({
      ...common,
      taskQueue: queues.agents,
      activities: activities.agents,
      maxConcurrentActivityTaskExecutions: maxAgents,
    }),
    Worker.create({
      ...common,
      taskQueue: queues.checks,
      activities: activities.checks,
      tuner: checkSlots.tuner(),
    }),
  ]);
  const running = Promise.all(workers.map((worker) => worker.run()));
  const pollers = [
    sendOutbox(ledger, client, settings.taskQueue, log),
    watchRubrics(ledger, log),
    reconcile(ledger, client, disk, log),
    watchForBugs(ledger, client, log),
    tidyCache(ledger, disk, log),
  ];
  log.info({ taskQueue: settings.taskQueue, address, maxAgents, maxChecks }, 'The worker is running');

  return {
    running,
    async stop() {
      for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.all([running, ...pollers.map((stop) => stop())]);
      await Promise.all([connection.close(), client.connection.close(), ledger.close(), disk.close()]);
    },
  };
}

function count(env: NodeJS.ProcessEnv, name: string): number | null {
  const text = env[name];
  if (!text) return null;
  if (!/^[1-9]\d*$/.test(text)) throw new InputError(`${name} is "${text}". It must be a whole number, 1 or more.`);
  return Number(text);
}
