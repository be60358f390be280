import type { EventBody, LoopEvent } from '../views/events.js';
import { type Db, json } from './ledger.js';

export async function addEvent(db: Db, loopId: string, body: EventBody, key: string | null = null): Promise<void> {
  await db.query('INSERT INTO events (loop_id, kind, body, key) VALUES ($1, $2, $3, $4)', [
    loopId,
    body.kind,
    json(body),
    key,
  ]);
}

/** Gives each warning once. */
export async function warn(db: Db, loopId: string, text: string): Promise<void> {
  await db.query(
    `INSERT INTO events (loop_id, kind, body, key) SELECT $1, 'warning', $2, $3
     WHERE NOT EXISTS (SELECT FROM events WHERE loop_id = $1 AND key = $3)`,
    [loopId, json({ kind: 'warning', text }), text],
  );
}

export async function warningsOf(db: Db, loopId: string): Promise<string[]> {
  const sql = `SELECT key FROM events WHERE loop_id = $1 AND kind = 'warning' ORDER BY seq`;
  return (await db.query<{ key: string }>(sql, [loopId])).map(({ key }) => key);
}

export async function eventsOf(db: Db, loopId: string, afterSeq: number): Promise<LoopEvent[]> {
  const rows = await db.query<{ seq: string; body: EventBody; at: Date }>(
    'SELECT seq, body, at FROM events WHERE loop_id = $1 AND seq > $2 ORDER BY seq',
    [loopId, afterSeq],
  );
  return rows.map(({ seq, body, at }) => ({ seq: Number(seq), loop: loopId, at: at.toISOString(), ...body }));
}

export async function countEvents(db: Db, loopId: string, keyPrefix: string): Promise<number> {
  return (await db.query('SELECT FROM events WHERE loop_id = $1 AND starts_with(key, $2)', [loopId, keyPrefix])).length;
}

/** The failure of the latest attempt, unless that attempt died without a word. */
export async function lastFailure(db: Db, loopId: string): Promise<{ message: string; detail: string } | null> {
  const [row] = await db.query<{ body: EventBody }>(
    `SELECT body FROM events WHERE loop_id = $1 AND kind IN ('step', 'attempt-failed') ORDER BY seq DESC LIMIT 1`,
    [loopId],
  );
  return row?.body.kind === 'attempt-failed' ? row.body : null;
}
