import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Logger } from 'pino';
import type { Disk } from '../lib/disk/disk.js';
import type { Db, Ledger } from '../lib/ledger/ledger.js';
import { openLoopIds } from '../lib/ledger/loops.js';
import { findLanding, startedParents } from '../lib/ledger/parents.js';
import { recordStatus } from '../lib/ledger/status.js';
import { WORKFLOW } from '../lib/loop/names.js';
import type { Situation } from '../lib/loop/status.js';
import { stopLanding, stopPlan } from '../lib/merging/stop.js';
import { repeat } from './chore.js';

/** Temporal's list of closed workflows can lag. */
const OVERLAP_MS = 60_000;
const SWEEP_MS = 15 * 60_000;

/** A terminated workflow runs no clean-up, so the ledger is told here. */
export function reconcile(ledger: Ledger, client: Client, disk: Disk, log: Logger): () => Promise<void> {
  const close = async (ids: string[]): Promise<void> => {
    for (const id of ids) {
      const ending = await endingOf(client, id);
      if (ending) await ledger.transaction((db) => recordStatus(db, id, ending.situation, ending));
    }
  };

  let sinceMs = Date.now();
  const recent = repeat('look for terminated loops', 3000, log, async () => {
    const startedMs = Date.now();
    const stopped = `ExecutionStatus IN ('Terminated', 'TimedOut', 'Failed')`;
    const query = `WorkflowType = '${WORKFLOW}' AND ${stopped} AND CloseTime > '${new Date(sinceMs - OVERLAP_MS).toISOString()}'`;
    const ids: string[] = [];
    for await (const { workflowId } of client.workflow.list({ query })) ids.push(workflowId);
    if (ids.length > 0) await close(await openLoopIds(ledger, ids));
    sinceMs = startedMs;
  });

  // Also finds what ended while no worker ran, and what Temporal no longer has.
  const all = repeat('compare open loops with Temporal', SWEEP_MS, log, async () => {
    await disk.clearAbandoned();
    const missing = new Set(await openLoopIds(ledger, null));
    const query = `WorkflowType = '${WORKFLOW}' AND ExecutionStatus = 'Running'`;
    if (missing.size > 0)
      for await (const { workflowId } of client.workflow.list({ query })) missing.delete(workflowId);
    await close([...missing]);
  });

  const parents = repeat('look for stopped landings and plans', 5000, log, async () => {
    for (const { id } of await startedParents(ledger)) {
      if (await endingOf(client, id)) await ledger.transaction((db) => stopParent(db, id));
    }
  });
  return async () => {
    await Promise.all([recent.stop(), all.stop(), parents.stop()]);
  };
}

async function stopParent(db: Db, id: string): Promise<void> {
  const landing = await findLanding(db, id);
  await (landing ? stopLanding(db, landing, 'cancelled', 'Its workflow was stopped.') : stopPlan(db, id));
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
