// The local stack's supervisor runs this file.
import { InputError, ServiceError } from '../lib/common/errors.js';
import { runWorker } from './run.js';

try {
  await runWorker(process.env, { onReady: () => process.send?.('ready', () => undefined) });
} catch (error) {
  if (!(error instanceof InputError || error instanceof ServiceError)) throw error;
  // The supervisor shows this to the user.
  process.stderr.write(`${error.message}\n`, () => process.exit(1));
}
