import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { Logger } from 'pino';
import { type Db, Ledger } from '../lib/ledger/ledger.js';
import { listLoops, loopOf, loopsToWatch, type WatchedLoop } from '../lib/ledger/loops.js';
import { post } from '../lib/ledger/outbox.js';
import { lockLoop, recordStatus } from '../lib/ledger/status.js';
import { WAKE_SIGNAL } from '../lib/loop/names.js';
import { faultOf } from '../lib/stack/workflow-fault.js';
import { repeat } from './chore.js';

const TICK_MS = 2000;
const MAX_PAUSE_MS = 60_000;
const MIN_PARKED_PAUSE_MS = 15_000;
const MAX_PARKED_PAUSE_MS = 600_000;

const ADVICE =
  'It goes on by itself under a release that mends the bug. Or cancel it: its drafts stay in the ledger, for `export`.';

/**
 * Temporal retries a failing workflow task for ever, and shows the workflow as running. This says so in the ledger,
 * and ends such a loop when it is cancelled, which its own code cannot do.
 */
export function watchForBugs(ledger: Ledger, client: Client, log: Logger): () => Promise<void> {
  let lookedAtMs = new Map<string, number>();
  const chore = repeat('look for broken workflows', TICK_MS, log, async () => {
    const before = lookedAtMs;
    lookedAtMs = new Map();
    for (const loop of await loopsToWatch(ledger)) {
      const lastMs = before.get(loop.id) ?? 0;
      const isDue = isWorthALook(loop, Date.now() - lastMs);
      lookedAtMs.set(loop.id, isDue ? Date.now() : lastMs);
      if (isDue) await lookAt(ledger, client, loop).catch(unlessMissing);
    }
  });
  return () => chore.stop();
}

/** The longer a loop has been quiet, the more rarely: most quiet loops are in a long step. */
function isWorthALook({ quietMs, isParked, cancelRequested }: WatchedLoop, sinceLookMs: number): boolean {
  if (cancelRequested) return true;
  // Only a timer or a bare signal wakes it unseen, and there may be thousands of these.
  if (isParked) return quietMs > MIN_PARKED_PAUSE_MS && sinceLookMs > Math.min(quietMs / 2, MAX_PARKED_PAUSE_MS);
  return quietMs > 2 * TICK_MS && sinceLookMs > Math.min(quietMs / 3, MAX_PAUSE_MS);
}

async function lookAt(ledger: Ledger, client: Client, { id, reason, cancelRequested }: WatchedLoop): Promise<void> {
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
    await ledger.transaction((db) => recordBroken(db, id, fault));
  }
}

/** An escalated loop stays so, with its best round, which is what `ship` and `diff` take by default. */
async function recordBroken(db: Db, loopId: string, fault: string): Promise<void> {
  await lockLoop(db, loopId);
  const [loop] = await listLoops(db, { ids: [loopId] });
  const facts = { detail: `${fault}\n${ADVICE}`, resultRound: loop?.resultRound ?? null };
  await recordStatus(db, loopId, { kind: 'broken', isEscalated: loop?.status === 'escalated' }, facts);
}

/** Once woken, the workflow records again whatever it waits for. */
async function resume(db: Db, loopId: string): Promise<void> {
  await lockLoop(db, loopId);
  const { status, reason } = await loopOf(db, loopId);
  if (reason !== 'broken') return;
  if (status !== 'escalated') await recordStatus(db, loopId, { kind: 'working' });
  await post(db, [{ kind: 'signal', loopId, name: WAKE_SIGNAL, payload: {} }]);
}

/** A workflow that has yet to start, or is gone, is for the outbox and `reconcile`. */
function unlessMissing(error: unknown): void {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}
