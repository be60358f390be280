import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Logger } from 'pino';
import { type Db, Ledger } from '../lib/ledger/ledger.js';
import { type BusyLoop, busyLoops, loopOf } from '../lib/ledger/loops.js';
import { post } from '../lib/ledger/outbox.js';
import { lockLoop, recordStatus } from '../lib/ledger/status.js';
import { WAKE_SIGNAL } from '../lib/loop/names.js';
import { faultOf } from '../lib/stack/workflow-fault.js';
import { repeat } from './chore.js';

const TICK_MS = 2000;
const MAX_PAUSE_MS = 60_000;

const ADVICE =
  'Its drafts are safe in the ledger. It goes on by itself under a build without the bug, such as the one that it ' +
  'last ran on. Otherwise cancel it.';

/**
 * Temporal retries a failing workflow task for ever, and shows the workflow as running. This says so in the ledger,
 * and ends such a loop when it is cancelled, which its own code cannot do.
 */
export function watchForBugs(ledger: Ledger, client: Client, log: Logger): () => Promise<void> {
  let lookedAtMs = new Map<string, number>();
  const chore = repeat('look for broken workflows', TICK_MS, log, async () => {
    const before = lookedAtMs;
    lookedAtMs = new Map();
    for (const loop of await busyLoops(ledger)) {
      const lastMs = before.get(loop.id) ?? 0;
      const isDue = isWorthALook(loop, Date.now() - lastMs);
      lookedAtMs.set(loop.id, isDue ? Date.now() : lastMs);
      if (isDue) await lookAt(ledger, client, loop).catch(unlessMissing);
    }
  });
  return () => chore.stop();
}

/** The longer a loop has been quiet, the more rarely: most quiet loops are in a long step. */
function isWorthALook({ quietMs, cancelRequested }: BusyLoop, sinceLookMs: number): boolean {
  if (cancelRequested) return true;
  return quietMs > 2 * TICK_MS && sinceLookMs > Math.min(quietMs / 3, MAX_PAUSE_MS);
}

async function lookAt(ledger: Ledger, client: Client, { id, reason, cancelRequested }: BusyLoop): Promise<void> {
  const handle = client.workflow.getHandle(id);
  const workflow = await handle.describe();
  if (workflow.status.name !== 'RUNNING') return;
  const fault = await faultOf(client, workflow);
  if (fault === null) {
    if (reason === 'broken') await ledger.transaction((db) => resume(db, id));
    return;
  }

  const { pendingActivities, workflowExtendedInfo } = workflow.raw;
  const isDelivering = pendingActivities?.some(({ activityType }) => activityType?.name === 'deliver');
  if ((cancelRequested || workflowExtendedInfo?.cancelRequested) && !isDelivering) {
    await handle.terminate('It was cancelled, and a bug keeps it from ending by itself.');
    const cancelled = { kind: 'end', outcome: { status: 'cancelled' } } as const;
    await ledger.transaction((db) => recordStatus(db, id, cancelled, { detail: fault }));
  } else {
    await ledger.transaction((db) => recordStatus(db, id, { kind: 'broken' }, { detail: `${fault}\n${ADVICE}` }));
  }
}

/** Once woken, the workflow records again whatever it waits for. */
async function resume(db: Db, loopId: string): Promise<void> {
  await lockLoop(db, loopId);
  if ((await loopOf(db, loopId)).reason !== 'broken') return;
  await recordStatus(db, loopId, { kind: 'working' });
  await post(db, [{ kind: 'signal', loopId, name: WAKE_SIGNAL, payload: {} }]);
}

/** A workflow that has yet to start, or is gone, is for the outbox and `reconcile`. */
function unlessMissing(error: unknown): void {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}
