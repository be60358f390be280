import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { hasEnded } from '../../workflows/loop/actions.js';
import { decide } from '../../workflows/loop/decide.js';
import { LOOP_CHANGED_SIGNAL } from '../../workflows/loop/names.js';
import type { LoopState } from '../../workflows/loop/state.js';
import { isAtRest, type Situation, statusOf } from '../../workflows/loop/status.js';
import type { WatchState } from '../shipping/forges/types.js';
import type { LoopSummary } from '../views/loop.js';
import { webhookBody } from '../views/webhook.js';
import { refuseUndecided } from './acts.js';
import { addEvent, addEvents } from './events.js';
import { idsOf, NOW, TRUE, type Db } from './ledger.js';
import { listLoops } from './list-loops.js';
import { lockLoop, loopOf, type LoopRecord, updateLoop } from './loops.js';
import { addWebhook, addWorkflow, post, wake } from './outbox.js';
import { loopsOnPullRequest, POST_PREFIX } from './pull-requests.js';
import { restateSteps, stepsBehind } from './unstarted-steps.js';
import { viewLoop } from './view.js';
import { lockWatch, openWatchOf, updateWatch, wakeWatch } from './watches.js';

/** What is shown beside a status. */
export type StatusFacts = Partial<Pick<LoopSummary, 'detail' | 'resultRound' | 'branch' | 'commit'>>;

/**
 * The one place where a status is written, beside `updateUnstartedSteps`. Call it in a transaction. A loop that has
 * closed stays as it is, and the same status is announced once.
 */
export async function recordStatus(
  db: Db,
  loopId: string,
  situation: Situation,
  facts: StatusFacts = {},
): Promise<void> {
  const next = statusOf(situation);
  const { status, reason, open } = next;
  const { detail = null, resultRound = null, branch = null, commit = null } = facts;
  const openLoop = db.updateTable('loops').where('id', '=', loopId).where('open', '=', TRUE);
  const changed = await openLoop
    .set({ status, reason, open, detail, resultRound, branch, commit, step: null, updatedAt: NOW })
    .where(sql`(status, reason, open)`, 'is distinct from', sql`(${status}, ${reason}, ${open})`)
    .returning(['notify', 'parent', 'root', 'repairs', 'waitsOn', 'prUrl'])
    .executeTakeFirst();
  if (!changed) {
    // The same wait can have a new cause, as when one edit of the rubric replaces another.
    await openLoop.set({ detail }).execute();
    return;
  }

  await addEvent(db, loopId, { kind: 'status', status, reason, open, detail });
  if (!open) await refuseUndecided(db, loopId, hasEnded(loopId, status));
  await updateStepsAfter(db, changed.root ?? loopId);
  if (!isAtRest(next)) return;
  // A landing waits for a repair to come to rest, and a plan for its last step to begin or to be cancelled.
  const waiting = new Set(changed.repairs ? await landingsWithQueued(db, changed.repairs) : []);
  if (changed.parent && (changed.repairs || changed.waitsOn)) waiting.add(changed.parent);
  await wake(db, [...waiting], LOOP_CHANGED_SIGNAL, { loop: loopId });
  await tellOutside(db, loopId, changed);
}

/** For a loop that has come to rest. */
async function tellOutside(db: Db, loopId: string, to: { prUrl: string | null; notify: string | null }): Promise<void> {
  if (to.prUrl) await tellPullRequest(db, loopId, to.prUrl);
  if (to.notify) await notify(db, loopId, to.notify);
}

async function tellPullRequest(db: Db, loopId: string, url: string): Promise<void> {
  await wakeWatch(db, url);
  const { spec, taskQueue, status } = await loopOf(db, loopId);
  if (spec.post && status !== 'cancelled')
    await addWorkflow(db, { id: `${POST_PREFIX}${loopId}:${randomUUID()}`, kind: 'post', taskQueue });
}

/** Shows that a loop's pull request needs a person or, with null, that it no longer does. Call it in a transaction. */
export async function recordPrProblem(db: Db, loopId: string, problem: string | null): Promise<void> {
  const before = await loopOf(db, loopId);
  if (before.prProblem === problem) return;
  await updateLoop(db, loopId, { prProblem: problem });
  if (problem === null || before.prProblem !== null) return;
  await addEvent(db, loopId, { kind: 'warning', text: problem });
  // An open loop's webhook is called when it comes to rest.
  if (before.spec.notify && !before.open) await notify(db, loopId, before.spec.notify);
}

async function landingsWithQueued(db: Db, loopId: string): Promise<string[]> {
  const entries = db.selectFrom('landingEntries').select('landingId as id');
  return idsOf(await entries.where('loopId', '=', loopId).where('state', '=', 'queued').execute());
}

async function notify(db: Db, loopId: string, url: string): Promise<void> {
  const [summary] = await listLoops(db, { ids: [loopId] });
  const loop = await viewLoop(db, loopId, null);
  if (!summary || !loop) return;
  const { taskQueue } = await loopOf(db, loopId);
  await addWebhook(db, taskQueue, { loopId, url, body: webhookBody(randomUUID(), summary, loop) });
}

/**
 * Shows a loop as running where `state` ends the wait that the ledger shows, so that a `wait` which follows an act
 * does not report the wait that the act has ended. The workflow then records whatever comes next.
 */
export async function endWaitIfOver(db: Db, loop: LoopRecord, state: LoopState): Promise<void> {
  if (loop.status === 'running') return;
  const next = statusOf(decide(state));
  if (next.status !== loop.status || next.reason !== loop.reason) await recordStatus(db, loop.id, { kind: 'working' });
}

/** Tells the steps that a plan holds back for a loop, or for one that continues it, how that stands now. */
export async function updateStepsAfter(db: Db, root: string): Promise<void> {
  const steps = await db
    .selectFrom('loops')
    .select('id')
    .where('waitsOn', '@>', sql<string[]>`ARRAY[${root}]`)
    .where('open', '=', TRUE)
    .orderBy('id')
    .execute();
  await updateUnstartedSteps(db, idsOf(steps));
}

/** Shows whether a person is needed before these steps, and those behind them, can begin. Wakes a plan once one can. */
export async function updateUnstartedSteps(db: Db, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  const steps = await restateSteps(db, ids);
  const plans = new Set(steps.filter(({ isReady }) => isReady).map(({ parent }) => parent));
  await wake(db, [...plans], LOOP_CHANGED_SIGNAL);
  const changed = steps.filter(({ hasNewStatus }) => hasNewStatus);
  if (changed.length === 0) return;
  await addEvents(
    db,
    changed.map(({ id, status, reason, open, detail }) => [id, { kind: 'status', status, reason, open, detail }]),
  );
  // Asked only now that these are locked, since another command may just have put a step behind one.
  await updateUnstartedSteps(db, await stepsBehind(db, idsOf(changed)));
  for (const step of changed.filter(isAtRest)) await tellOutside(db, step.id, step);
}

/** The one way to cancel a loop. Call it in a transaction. From then on no step or model call begins. */
export async function requestCancel(db: Db, loopId: string): Promise<void> {
  const loop = await db
    .updateTable('loops')
    .set({ cancelRequested: true })
    .where('id', '=', loopId)
    .returning(['waitsOn', 'awaitsStart'])
    .executeTakeFirstOrThrow();
  // One that has yet to begin has no workflow to end it.
  if (loop.waitsOn || loop.awaitsStart)
    await recordStatus(db, loopId, { kind: 'end', outcome: { status: 'cancelled' } });
  else await post(db, { kind: 'cancel', workflowId: loopId });
}

/** The first to ask is the one on record. */
export async function noteCanceller(db: Db, loopId: string, name: string): Promise<void> {
  await db
    .updateTable('loops')
    .set({ cancelledBy: name, cancelledAt: NOW })
    .where('id', '=', loopId)
    .where('open', '=', TRUE)
    .where('cancelledBy', 'is', null)
    .execute();
}

/** Ends a pull request's watch, and cancels what it has begun. Its workflow has the last word there. Call it in a transaction. */
export async function endWatch(db: Db, url: string, state: Exclude<WatchState, 'open'>, by: string): Promise<void> {
  await lockWatch(db, url);
  const watch = await openWatchOf(db, url);
  if (!watch) return;
  await wakeWatch(db, url);
  await updateWatch(db, watch.id, { state, hold: null, reports: [] });
  for (const id of await loopsOnPullRequest(db, url)) {
    await lockLoop(db, id);
    const { open, spec } = await loopOf(db, id);
    await recordPrProblem(db, id, null);
    if (!open || spec.batch?.id !== watch.id) continue;
    await noteCanceller(db, id, by);
    await requestCancel(db, id);
  }
}
