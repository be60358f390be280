import { InputError } from '../../lib/common/errors.js';
import { runWorker } from '../../workers/run.js';
import type { WorkerOptions } from '../../workers/worker.js';
import type { Action } from '../terminal.js';

export const worker: Action<[], WorkerOptions & { taskQueue?: string }> = (
  terminal,
  _args,
  { taskQueue, ...options },
) => {
  if (options.maxAgents === 0 || options.maxChecks === 0)
    throw new InputError('--max-agents and --max-checks must be 1 or more.');
  const env = taskQueue === undefined ? process.env : { ...process.env, COUNTERSIGN_TASK_QUEUE: taskQueue };
  return runWorker(env, { ...options, onReady: () => terminal.result({ pid: process.pid }, []) }).catch(
    (error: unknown) => {
      // Temporal's native runtime would keep the process alive, deaf to SIGTERM, after the error has been printed.
      setTimeout(() => process.exit(), 200).unref();
      throw error;
    },
  );
};
