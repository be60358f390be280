// Runs parent-workflow.ts on a worker of your own. Its loops run on Countersign's.
//   node dist/examples/temporal/run-parent.js TEMPORAL_ADDRESS NAME TASK REPO...
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { connect, type StartOptions } from 'countersign';
import type { rollOut } from './parent-workflow.js';

const [address, name = '', task = '', ...repos] = process.argv.slice(2);
const countersign = await connect();
const connection = await NativeConnection.connect({ address });
const worker = await Worker.create({
  connection,
  taskQueue: name,
  workflowsPath: fileURLToPath(new URL('parent-workflow.js', import.meta.url)),
  activities: { prepare: (options: StartOptions) => countersign.prepare(options) },
});

const { workflow } = new Client({ connection });
const results = await worker.runUntil(
  workflow.execute<typeof rollOut>('rollOut', { workflowId: name, taskQueue: name, args: [name, task, repos] }),
);
for (const result of results) console.log(JSON.stringify(result));
await Promise.all([countersign.close(), connection.close()]);
