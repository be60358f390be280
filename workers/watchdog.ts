import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import type { Logger } from 'pino';
import { type Db, Ledger } from '../lib/ledger/ledger.js';
import { listLoops, loopsToWatch, type WatchedLoop } from '../lib/ledger/list-loops.js';
import { lockLoop, loopOf } from '../lib/ledger/loops.js';
import { wake } from '../lib/ledger/outbox.js';
import { recordStatus } from '../lib/ledger/status.js';
import { WAKE_SIGNAL } from '../workflows/loop/names.js';
import { poll, type Poller } from './pollers.js';

const TICK_MS = 2000;
const MAX_PAUSE_MS = 60_000;
const MIN_PARKED_PAUSE_MS = 15_000;
const MAX_PARKED_PAUSE_MS = 600_000;
/** In a long queue every loop is quiet, and looking at all of them would slow the queue down. */
const LOOKS_PER_SECOND = 5;

const ADVICE =
  'It goes on by itself under a release that mends the bug. Or cancel it: its drafts stay in the ledger, for `export`.';

/**
 * Temporal retries a failing workflow task for ever, and shows the workflow as running. This says so in the ledger,
 * and ends such a loop when it is cancelled, which its own code cannot do.
 */
export function watchForBugs(ledger: Ledger, client: Client, log: Logger): () => Promise<void> {
  const watch = (parked: boolean, everyMs: number): Poller => {
    let lookedAtMs = new Map<string, number>();
    return poll('look for broken workflows', everyMs, log, async () => {
      const loops = await loopsToWatch(ledger, { parked });
      lookedAtMs = new Map(loops.map(({ id }) => [id, lookedAtMs.get(id) ?? 0]));
      const sinceLookMs = ({ id }: WatchedLoop): number => Date.now() - (lookedAtMs.get(id) ?? 0);
      const cancelled = loops.filter(({ cancelRequested }) => cancelRequested);
      const due = loops
        .filter((loop) => !loop.cancelRequested && isWorthALook(loop, parked, sinceLookMs(loop)))
        .toSorted((a, b) => sinceLookMs(b) - sinceLookMs(a))
        .slice(0, (LOOKS_PER_SECOND * everyMs) / 1000);
      for (const loop of [...cancelled, ...due]) {
        lookedAtMs.set(loop.id, Date.now());
        await lookAt(ledger, client, loop).catch(unlessMissing);
      }
    });
  };
  // Apart, so that thousands of loops that wait for a person hold up no look at one that runs.
  const pollers = [watch(false, TICK_MS), watch(true, MIN_PARKED_PAUSE_MS)];
  return async () => {
    await Promise.all(pollers.map((poller) => poller.stop()));
  };
}

/** The longer a loop has been quiet, the more rarely: most quiet loops are in a long step. */
function isWorthALook({ quietMs }: WatchedLoop, isParked: boolean, sinceLookMs: number): boolean {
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
  await wake(db, [loopId], WAKE_SIGNAL);
}

/** A workflow that has yet to start, or is gone, is for the outbox and `reconcile`. */
function unlessMissing(error: unknown): void {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}

/** Steps count their own failures. These activities are tried without end, to outlast an outage. */
const BOOKKEEPING = ['openLoop', 'takeActs', 'isActOnItsWay', 'recordWait', 'recordEscalation', 'recordEnd'];
const ATTEMPTS = 3;

/** Values of Temporal's WorkflowTaskFailedCause that occur in normal operation, and need no action. */
const ROUTINE_CAUSES = { unhandledCommand: 1, resetStickyQueue: 13, forceClose: 17, failoverClose: 18, reset: 20 };

/** Why a running workflow cannot go on, or null where nothing shows that. An outage or a crash is no fault. */
async function faultOf(client: Client, workflow: WorkflowExecutionDescription): Promise<string | null> {
  return failingBookkeeping(workflow) ?? (await failingTask(client, workflow));
}

function failingBookkeeping({ raw }: WorkflowExecutionDescription): string | null {
  for (const { activityType, attempt, lastFailure } of raw.pendingActivities ?? []) {
    const name = activityType?.name ?? '';
    const thrown = lastFailure?.applicationFailureInfo;
    const isBug = thrown && thrown.type !== 'ServiceError';
    if (BOOKKEEPING.includes(name) && isBug && Number(attempt) > ATTEMPTS)
      return `The activity ${name} keeps failing: ${lastFailure.message}`;
  }
  return null;
}

/** Temporal writes a workflow task's first failure into the history, and leaves out the repeats. */
async function failingTask(client: Client, workflow: WorkflowExecutionDescription): Promise<string | null> {
  if (!workflow.raw.pendingWorkflowTask) return null;
  const { history } = await client.workflowService.getWorkflowExecutionHistoryReverse({
    namespace: client.options.namespace,
    execution: { workflowId: workflow.workflowId, runId: workflow.runId },
    maximumPageSize: 100,
  });
  const lastTask = history?.events?.find(
    (event) => event.workflowTaskCompletedEventAttributes ?? event.workflowTaskFailedEventAttributes,
  );
  const failed = lastTask?.workflowTaskFailedEventAttributes;
  if (!failed || Object.values(ROUTINE_CAUSES).includes(Number(failed.cause))) return null;
  return `Its workflow task keeps failing: ${failed.failure?.message}`;
}
