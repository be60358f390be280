// Starts loops with a plain Temporal client, ships those that pass, and prints their results.
//   node dist/examples/temporal/plain-client.js TEMPORAL_ADDRESS YOUR_NAME TASK REPO...
import { Client, Connection } from '@temporalio/client';
import { connect, type LoopResult } from 'countersign';

const [address, by, task = '', ...repos] = process.argv.slice(2);
const countersign = await connect();
const client = new Client({ connection: await Connection.connect({ address }) });

async function runLoop(repo: string): Promise<LoopResult> {
  const { args, ...place } = await countersign.prepare({ task, repo });
  // A starter may make the terms stricter: here, nothing is delivered without a yes.
  const workflow = await client.workflow.start('reviewLoop', { ...place, args: [{ ...args[0], shipIt: 'required' }] });

  const loop = countersign.get(workflow.workflowId);
  if ((await loop.wait()).reason === 'ship') {
    const { ticket } = await loop.status();
    await workflow.signal('shipIt', { by, ticket });
  }
  return (await workflow.result()) as LoopResult;
}

for (const result of await Promise.all(repos.map(runLoop))) console.log(JSON.stringify(result));
await Promise.all([countersign.close(), client.connection.close()]);
