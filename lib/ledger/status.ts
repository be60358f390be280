import { randomUUID } from 'node:crypto';
import { hasEnded } from '../loop/advice.js';
import { decide } from '../loop/decide.js';
import type { LoopState } from '../loop/state.js';
import { isAtRest, isDelivered, type LoopStatus, type Situation, type Status, statusOf } from '../loop/status.js';
import type { LoopSummary } from '../views/loop.js';
import { webhookBody } from '../views/webhook.js';
import { addEvent } from './events.js';
import { type Db, json } from './ledger.js';
import { listLoops } from './list-loops.js';
import { post } from './outbox.js';
import { wakeParents } from './parents.js';

/** What is shown beside a status. */
export type StatusFacts = Partial<Pick<LoopSummary, 'detail' | 'resultRound' | 'branch' | 'commit'>>;

/**
 * The one place where a status is written. Call it in a transaction. A loop that has closed stays as it is, and the
 * same status is announced once.
 */
export async function recordStatus(
  db: Db,
  loopId: string,
  situation: Situation,
  facts: StatusFacts = {},
): Promise<void> {
  const next = statusOf(situation);
  const { status, reason, open } = next;
  const { detail = null, resultRound, branch, commit } = facts;
  const [changed] = await db.query<{ notify: string | null; parent: string | null; root: string }>(
    `UPDATE loops SET status = $2, reason = $3, open = $4, detail = $5, result_round = $6, branch = $7, commit = $8,
            step = NULL, updated_at = now()
     WHERE id = $1 AND open AND (status, reason, open) IS DISTINCT FROM ($2, $3, $4)
     RETURNING notify, parent, coalesce(root, id) AS root`,
    [loopId, status, reason, open, detail, resultRound, branch, commit],
  );
  if (!changed) {
    // The same wait can have a new cause, as when one edit of the rubric replaces another.
    await db.query('UPDATE loops SET detail = $2 WHERE id = $1 AND open', [loopId, detail]);
    return;
  }
  await addEvent(db, loopId, { kind: 'status', status, reason, open, detail });
  if (!open) await refuseUndecided(db, loopId, hasEnded(loopId, status));
  await tellFollowers(db, changed, !isAtRest(next) || isDelivered(next));
  if (changed.notify && isAtRest(next)) await postWebhook(db, loopId, changed.notify);
}

async function postWebhook(db: Db, loopId: string, url: string): Promise<void> {
  const [loop] = await listLoops(db, { ids: [loopId] });
  if (loop) await post(db, [{ kind: 'webhook', loopId, url, body: webhookBody(randomUUID(), loop) }]);
}

/**
 * Wakes the landing or the plans that wait for a loop. Where it `goesOn`, the steps after it no longer wait for a person.
 * That shows at once, so that a `wait` for them which follows a `ship` does not return early.
 */
export async function tellFollowers(
  db: Db,
  { parent, root }: { parent: string | null; root: string },
  goesOn: boolean,
): Promise<void> {
  const sql = 'SELECT id, parent, status FROM loops WHERE waits_on @> ARRAY[$1] AND open ORDER BY id';
  const steps = await db.query<{ id: string; parent: string; status: Status }>(sql, [root]);
  for (const { id, status } of steps)
    if (goesOn && status === 'waiting') await recordStatus(db, id, { kind: 'working' });
  await wakeParents(db, [...(parent ? [parent] : []), ...steps.map((step) => step.parent)]);
}

/**
 * Shows a loop as running where `state` ends the wait that the ledger shows, so that a `wait` which follows an act
 * does not report the wait that the act has ended. The workflow then records whatever comes next.
 */
export async function endWaitIfOver(db: Db, loop: LoopStatus & { id: string }, state: LoopState | null): Promise<void> {
  if (loop.status === 'running') return;
  const next = state && statusOf(decide(state));
  const stillWaits = next?.status === loop.status && next.reason === loop.reason;
  if (!stillWaits) await recordStatus(db, loop.id, { kind: 'working' });
}

export async function saveState(db: Db, loopId: string, state: LoopState): Promise<void> {
  await db.query('UPDATE loops SET state = $2 WHERE id = $1', [loopId, json(state)]);
}

export async function refuseUndecided(db: Db, loopId: string, reason: string): Promise<void> {
  await db.query('UPDATE acts SET accepted = false, reason = $2 WHERE loop_id = $1 AND accepted IS NULL', [
    loopId,
    reason,
  ]);
}

/** Takes the locks in the order in which every writer takes them: the rubric, then the loop. */
export async function lockLoop(db: Db, loopId: string, rubric: 'SHARE' | 'NO KEY UPDATE' = 'SHARE'): Promise<void> {
  await db.query(`SELECT FROM rubrics WHERE id = (SELECT rubric_id FROM loops WHERE id = $1) FOR ${rubric}`, [loopId]);
  await db.query('SELECT FROM loops WHERE id = $1 FOR NO KEY UPDATE', [loopId]);
}
