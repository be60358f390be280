import type { Delay } from '../common/delay.js';
import { Superseded } from '../common/errors.js';
import type { StepName } from '../loop/decide.js';
import { addEvent } from './events.js';
import type { Db, Ledger } from './ledger.js';

/** The right to write a loop's results. A later attempt has a higher token, and takes that right away. */
export interface Lease {
  loopId: string;
  token: number;
}

export async function takeLease(
  db: Db,
  { loopId, token }: Lease,
  { step, round, attempt, version }: { step: StepName; round: number; attempt: number; version: string },
): Promise<void> {
  const taken = await db.query(
    `UPDATE loops SET lease = $2, step = $3, step_round = $4, step_since = now(), round = greatest(round, $4),
            step_action = NULL, waiting_for = NULL, lacks = NULL, rubric_version = $5, updated_at = now()
     WHERE id = $1 AND open AND lease <= $2 RETURNING id`,
    [loopId, token, step, round, version],
  );
  if (taken.length === 0) throw new Superseded();
  await addEvent(db, loopId, { kind: 'step', step, round, attempt });
}

export async function holdsLease(db: Db, { loopId, token }: Lease): Promise<boolean> {
  const sql = 'SELECT FROM loops WHERE id = $1 AND open AND lease = $2 FOR NO KEY UPDATE';
  return (await db.query(sql, [loopId, token])).length > 0;
}

/** A transaction that only the lease's holder can commit. */
export function underLease<T>(ledger: Ledger, lease: Lease, work: (db: Db) => Promise<T>): Promise<T> {
  return ledger.transaction(async (db) => {
    if (!(await holdsLease(db, lease))) throw new Superseded();
    return work(db);
  });
}

export async function saveDelay(db: Db, lease: Lease, wait: { delay: Delay; since: Date } | null): Promise<void> {
  const sql = 'UPDATE loops SET waiting_for = $3, waiting_since = $4 WHERE id = $1 AND open AND lease = $2';
  await db.query(sql, [lease.loopId, lease.token, wait?.delay, wait?.since]);
}
