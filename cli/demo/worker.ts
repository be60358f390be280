import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Client } from '@temporalio/client';
import type { Connection } from '../../client/connection.js';
import { type ModelRequest, type Script, startModelServer } from '../../examples/model/server.js';
import { sha256 } from '../../lib/common/hash.js';
import { isRunning } from '../../lib/common/process.js';
import { startWorker } from '../../workers/worker.js';

/** A worker in this process that talks to the scripted model. */
export interface DemoWorker {
  /** The environment in which to start a loop for this worker. */
  env: NodeJS.ProcessEnv;
  requests: ModelRequest[];
  close(): Promise<void>;
}

/**
 * The user's own Temporal and Postgres, with a task queue and a worker in this process. Only that worker's agents know
 * the scripted server and its key, so no real loop can reach it, and the real worker is never told of the demo.
 */
export async function startDemoWorker(connection: Connection, script: Script): Promise<DemoWorker> {
  // Start the stack first, with the user's own environment, because it keeps the one that it starts with.
  const { stack } = await connection.open();
  await terminateLeftovers(await connection.temporal());

  // Temporal's own variables describe an outside server, never the embedded one.
  const unwanted = connection.settings.temporal ? /^(ANTHROPIC|CLAUDE)_/ : /^(ANTHROPIC|CLAUDE|TEMPORAL)_/;
  const env = {
    ...Object.fromEntries(Object.entries(connection.settings.env).filter(([name]) => !unwanted.test(name))),
    COUNTERSIGN_TEMPORAL_ADDRESS: stack.temporal.address,
    COUNTERSIGN_DATABASE_URL: stack.postgres.url,
    COUNTERSIGN_TASK_QUEUE: ownQueue(),
    COUNTERSIGN_METRICS_ADDRESS: '',
  };
  const key = `demo-${randomUUID()}`;
  const model = await startModelServer(script, { key });
  const agentEnv = { ...env, ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: model.url };
  const worker = await startWorker(env, { agentEnv, logLevel: 'silent' }).catch(async (error: unknown) => {
    await model.close();
    throw error;
  });
  return { env, requests: model.requests, close: () => worker.stop().finally(model.close) };
}

/** A demo's queue names the machine and the process that serve it. */
const PREFIX = `countersign-demo-${sha256(hostname()).slice(0, 8)}-`;

function ownQueue(): string {
  return `${PREFIX}${process.pid}`;
}

/**
 * Terminates the loops of demos that were killed. Their workers are gone, so they would look as if they ran for ever.
 */
async function terminateLeftovers(temporal: Client): Promise<void> {
  const query = `ExecutionStatus = 'Running' AND TaskQueue STARTS_WITH '${PREFIX}'`;
  for await (const { workflowId, taskQueue } of temporal.workflow.list({ query })) {
    if (taskQueue !== ownQueue() && isRunning(Number(taskQueue.slice(PREFIX.length)))) continue;
    // Another demo may have terminated it already.
    await temporal.workflow
      .getHandle(workflowId)
      .terminate('The demo that served this loop is gone.')
      .catch(() => undefined);
  }
}
