import { randomUUID } from 'node:crypto';
import { isAtRest, type LoopSummary } from '../views/loop.js';
import { webhookBody } from '../views/webhook.js';
import { addEvent } from './events.js';
import type { Db } from './ledger.js';
import { listLoops } from './loops.js';
import { post } from './outbox.js';

export type NewStatus = Pick<LoopSummary, 'status' | 'reason' | 'open' | 'detail'> &
  Partial<Pick<LoopSummary, 'resultRound' | 'branch' | 'commit'>>;

/** Call it in a transaction. A loop that has closed stays as it is, and the same status is announced once. */
export async function setStatus(db: Db, loopId: string, next: NewStatus): Promise<void> {
  const { status, reason, open, detail } = next;
  const [changed] = await db.query<{ notify: string | null }>(
    `UPDATE loops SET status = $2, reason = $3, open = $4, detail = $5, result_round = $6, branch = $7, commit = $8,
            step = NULL, updated_at = now()
     WHERE id = $1 AND open AND (status, reason, open) IS DISTINCT FROM ($2, $3, $4) RETURNING notify`,
    [loopId, status, reason, open, detail, next.resultRound, next.branch, next.commit],
  );
  if (!changed) {
    // The same wait can have a new cause, as when one edit of the rubric replaces another.
    await db.query('UPDATE loops SET detail = $2 WHERE id = $1 AND open', [loopId, detail]);
    return;
  }
  await addEvent(db, loopId, { kind: 'status', status, reason, open, detail });
  if (!open) await refuseUndecided(db, loopId, `the loop has ended as ${status}`);
  const [loop] = changed.notify && isAtRest(next) ? await listLoops(db, { ids: [loopId] }) : [];
  if (loop && changed.notify) {
    await post(db, [{ kind: 'webhook', loopId, url: changed.notify, body: webhookBody(randomUUID(), loop) }]);
  }
}

export const RUNNING: NewStatus = { status: 'running', reason: null, open: true, detail: null };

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
