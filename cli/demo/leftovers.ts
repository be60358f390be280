import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import type { Client } from '@temporalio/client';
import { isRunning } from '../../lib/common/process.js';

/** A demo's queue names the machine and the process that serve it. */
const PREFIX = `countersign-demo-${createHash('sha256').update(hostname()).digest('hex').slice(0, 8)}-`;

export function ownQueue(): string {
  return `${PREFIX}${process.pid}`;
}

/**
 * Terminates the loops of demos that were killed. Their workers are gone, so they would look as if they ran for ever.
 */
export async function terminateLeftovers(temporal: Client): Promise<void> {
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
