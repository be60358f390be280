import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { workerEnvironment } from './environment.js';
import type { Launch } from './part.js';
import type { Build, Caller, WorkerCopy } from './protocol.js';
import type { State } from './state.js';
import { temporalAddress, uiUrl } from './temporal.js';

/** What the worker is started with. It holds credentials, and so lives in memory alone. */
export interface WorkerConfig {
  copy: WorkerCopy;
  env: NodeJS.ProcessEnv;
  taskQueue: string;
}

/** The same object unless the caller has a newer build. The task queue stays, since open loops wait on it. */
export function refreshConfig(config: WorkerConfig, { copy }: Caller): WorkerConfig {
  return isNewer(copy.build, config.copy.build) ? { ...config, copy } : config;
}

export function isInstalled({ node, script }: WorkerCopy): boolean {
  return existsSync(node) && existsSync(script);
}

/** Identifies a database in the state file, which must not hold its password. */
export function hashUrl(url: string): string {
  return createHash('sha256').update(url).digest('hex');
}

/** Node would let each of the worker's two heaps set 32 MB aside for new objects. */
const SMALL_YOUNG_HEAP = '--max-semi-space-size=4';

export function prepareWorker(home: string, state: State, config: WorkerConfig, databaseUrl: string): Launch {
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

function isNewer(offered: Build | null, running: Build | null): boolean {
  if (!offered || !running) return offered !== null;
  return offered.id !== running.id && offered.builtAtMs > running.builtAtMs;
}
