// The local stack's supervisor runs this file.
import { runWorker } from './run.js';

await runWorker(process.env, { onReady: () => process.send?.('ready', () => undefined) });
