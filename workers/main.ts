// The local stack's supervisor runs this file.
import { InputError, ServiceError } from '../lib/common/errors.js';
import { runWorker } from './run.js';

// It is meant for this process, and not for the commands that it runs.
delete process.env.MALLOC_ARENA_MAX;

try {
  await runWorker(process.env, { onReady: () => process.send?.('ready', () => undefined) });
} catch (error) {
  if (!(error instanceof InputError || error instanceof ServiceError)) throw error;
  // The supervisor shows this to the user.
  process.stderr.write(`${error.message}\n`, () => process.exit(1));
}
