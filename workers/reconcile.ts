import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Logger } from 'pino';
import { lockLanding, stopLanding } from '../lib/ledger/landings.js';
import type { Db, Ledger } from '../lib/ledger/ledger.js';
import { closeWorkflow, findOpenWorkflow, post, removeWebhook, startedWorkflowIds } from '../lib/ledger/outbox.js';
import { stopPlan } from '../lib/ledger/plans.js';
import { endWatch, recordStatus } from '../lib/ledger/status.js';
import { closeWatch, findWatch } from '../lib/ledger/watches.js';
import type { Disk } from '../lib/workspace/disk/disk.js';
import { WORKFLOW, WORKFLOW_TYPES } from '../workflows/loop/names.js';
import type { Situation } from '../workflows/loop/status.js';
import { poll } from './pollers.js';

/** Temporal's list of closed workflows can lag. */
const OVERLAP_MS = 60_000;
const SWEEP_MS = 15 * 60_000;
const OURS = `WorkflowType IN ('${[WORKFLOW, ...Object.values(WORKFLOW_TYPES)].join("', '")}')`;

/** A terminated workflow runs no clean-up, so the ledger is told here. */
export function reconcile(ledger: Ledger, client: Client, disk: Disk, log: Logger): () => Promise<void> {
  const close = async (ids: string[]): Promise<void> => {
    for (const id of ids) {
      const ending = await endingOf(client, id);
      if (ending) await ledger.transaction((db) => takeUpEnd(db, id, ending));
    }
  };

  let sinceMs = Date.now();
  const recent = poll('look for stopped workflows', 3000, log, async () => {
    const startedMs = Date.now();
    const stopped = `ExecutionStatus IN ('Terminated', 'TimedOut', 'Failed', 'Canceled')`;
    const query = `${OURS} AND ${stopped} AND CloseTime > '${new Date(sinceMs - OVERLAP_MS).toISOString()}'`;
    const ids: string[] = [];
    for await (const { workflowId } of client.workflow.list({ query })) ids.push(workflowId);
    if (ids.length > 0) await close(await startedWorkflowIds(ledger, ids));
    sinceMs = startedMs;
  });

  // Also finds what ended while no worker ran, and what Temporal no longer has.
  const all = poll('compare open workflows with Temporal', SWEEP_MS, log, async () => {
    await disk.clearAbandoned();
    const missing = new Set(await startedWorkflowIds(ledger, null));
    const query = `${OURS} AND ExecutionStatus = 'Running'`;
    if (missing.size > 0)
      for await (const { workflowId } of client.workflow.list({ query })) missing.delete(workflowId);
    await close([...missing]);
  });

  return async () => {
    await Promise.all([recent.stop(), all.stop()]);
  };
}

async function takeUpEnd(db: Db, id: string, ending: Ending): Promise<void> {
  const startAgain = async (): Promise<void> => {
    await post(db, { kind: 'start', workflowId: id });
  };
  switch ((await findOpenWorkflow(db, id))?.kind) {
    case undefined:
      return recordStatus(db, id, ending.situation, ending);
    case 'plan':
      return stopPlan(db, id);
    case 'webhook':
      return removeWebhook(db, id);
    case 'post':
      return closeWorkflow(db, id);
    case 'watch': {
      const watch = await findWatch(db, 'id', id);
      if (watch?.state !== 'open') return closeWatch(db, id);
      await endWatch(db, watch.url, 'cancelled', 'its watch');
      // Once more, so that its summary stops saying that it watches.
      return startAgain();
    }
    // Only an owner ends an edit, and its loops depend on this workflow to go on.
    case 'rubric-edit':
      return startAgain();
    case 'landing': {
      const landing = await lockLanding(db, id);
      if (landing.status === 'running') await stopLanding(db, landing, 'cancelled', 'Its workflow was stopped.');
      if (landing.status === 'finishing') await startAgain();
    }
  }
}

interface Ending {
  situation: Situation;
  detail: string | null;
}

async function endingOf(client: Client, id: string): Promise<Ending | null> {
  const failed = (detail: string): Ending => ({ situation: { kind: 'failed' }, detail });
  try {
    const { name } = (await client.workflow.getHandle(id).describe()).status;
    if (name === 'RUNNING' || name === 'CONTINUED_AS_NEW' || name === 'PAUSED') return null;
    if (name === 'TERMINATED') return { situation: { kind: 'terminated' }, detail: null };
    return failed(`Its workflow ended as ${name.toLowerCase()}. Its drafts are still in the ledger.`);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    return failed('Temporal no longer has its workflow. Its drafts are still in the ledger.');
  }
}
