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

/** Gives each warning once. One that is about what a rubric's file holds can be withdrawn by that file's path. */
export async function warn(db: Db, loopId: string, text: string, aboutFile: string | null = null): Promise<void> {
  await db.query(
    `INSERT INTO events (loop_id, kind, body, key, about_file) SELECT $1, 'warning', $2, $3, $4
     WHERE NOT EXISTS (SELECT FROM events WHERE loop_id = $1 AND key = $3)`,
    [loopId, json({ kind: 'warning', text }), text, aboutFile],
  );
}

// A withdrawn warning loses its key. It stays among the loop's events, and is no longer one of its warnings.

export async function withdrawFileWarnings(db: Db, path: string, except: string | null): Promise<void> {
  const sql = 'UPDATE events SET key = NULL, about_file = NULL WHERE about_file = $1 AND key IS DISTINCT FROM $2';
  await db.query(sql, [path, except]);
}

export async function withdrawWarnings(db: Db, loopIds: string[], texts: string[]): Promise<void> {
  const sql = `UPDATE events SET key = NULL WHERE loop_id = ANY($1) AND kind = 'warning' AND key = ANY($2)`;
  await db.query(sql, [loopIds, texts]);
}

export async function warningsOf(db: Db, loopId: string): Promise<string[]> {
  const sql = `SELECT key FROM events WHERE loop_id = $1 AND kind = 'warning' AND key IS NOT NULL ORDER BY seq`;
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
