import type { LoopSpec } from '../types/options.js';
import { type Db, json } from './ledger.js';

/** Has these loops, and the rest of their batch, share a budget from now on. */
export async function joinBatch(db: Db, ids: string[], batch: NonNullable<LoopSpec['batch']>): Promise<void> {
  const sql = 'SELECT id, spec FROM loops WHERE id = ANY($1) OR batch = $2 ORDER BY id FOR NO KEY UPDATE';
  for (const { id, spec } of await db.query<{ id: string; spec: LoopSpec }>(sql, [ids, batch.id])) {
    if (spec.batch?.id === batch.id && spec.batch.budgetUsd === batch.budgetUsd) continue;
    await db.query('UPDATE loops SET batch = $2, spec = $3 WHERE id = $1', [id, batch.id, json({ ...spec, batch })]);
  }
}

/** The budget that any of these loops shares already. */
export async function batchOf(db: Db, ids: string[]): Promise<LoopSpec['batch']> {
  const sql = 'SELECT spec FROM loops WHERE id = ANY($1) AND batch IS NOT NULL ORDER BY created_at LIMIT 1';
  return (await db.query<{ spec: LoopSpec }>(sql, [ids]))[0]?.spec.batch;
}
