import { once } from 'node:events';
import { startLauncher } from '../lib/common/program.js';
import { startWorker, type WorkerOptions } from './worker.js';

/** The supervisor kills a worker that takes 30 s to stop. */
const EXIT_BY_MS = 25_000;

/** Runs a worker as the whole process. SIGTERM or SIGINT drains it. */
export async function runWorker(
  env: NodeJS.ProcessEnv,
  options: WorkerOptions & { onReady: () => void },
): Promise<never> {
  const signals = ['SIGTERM', 'SIGINT'];
  // A second signal must not cut the draining short.
  for (const signal of signals) process.on(signal, () => undefined);
  const asked = Promise.race(signals.map((signal) => once(process, signal)));
  await startLauncher();
  const worker = await startWorker(env, options).catch(fail);
  options.onReady();
  await Promise.race([asked, worker.running]).catch(fail);
  setTimeout(() => process.exit(0), EXIT_BY_MS);
  await worker.stop();
  process.exit(0);
}

/** Temporal's runtime would keep a failed worker's process alive. The caller has a moment to print the error. */
function fail(error: unknown): never {
  setTimeout(() => process.exit(process.exitCode ?? 1), 500).unref();
  throw error;
}
