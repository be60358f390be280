import type { Loop } from '../views/loop.js';
import type { Db } from './ledger.js';
import { post } from './outbox.js';
import { recordStatus } from './status.js';

/** Call it in a transaction. From then on no step or model call begins, whenever the workflow hears of it. */
export async function requestCancel(db: Db, loopId: string): Promise<void> {
  const sql = `UPDATE loops SET cancel_requested = true WHERE id = $1
               RETURNING waits_on IS NULL AND NOT awaits_start AS "hasBegun"`;
  const [loop] = await db.query<{ hasBegun: boolean }>(sql, [loopId]);
  // One that has yet to begin has no workflow to end it.
  if (loop?.hasBegun) await post(db, [{ kind: 'cancel', loopId }]);
  else await recordStatus(db, loopId, { kind: 'end', outcome: { status: 'cancelled' } });
}

/** The first to ask is the one on record. */
export async function noteCanceller(db: Db, loopId: string, name: string): Promise<void> {
  const sql =
    'UPDATE loops SET cancelled_by = $2, cancelled_at = now() WHERE id = $1 AND open AND cancelled_by IS NULL';
  await db.query(sql, [loopId, name]);
}

export async function cancellerOf(db: Db, loopId: string): Promise<Loop['cancelledBy']> {
  const sql = 'SELECT cancelled_by AS name, cancelled_at AS at FROM loops WHERE id = $1 AND cancelled_by IS NOT NULL';
  const [row] = await db.query<{ name: string; at: Date }>(sql, [loopId]);
  return row ? { name: row.name, at: row.at.toISOString() } : null;
}

export async function isCancelRequested(db: Db, loopId: string): Promise<boolean> {
  return (await db.query('SELECT FROM loops WHERE id = $1 AND cancel_requested', [loopId])).length > 0;
}
