import { LIMITS } from '../common/limits.js';
import { clip } from '../common/text.js';
import type { LogEntry } from '../views/log.js';
import type { Db } from './ledger.js';

export async function addLog(db: Db, loopId: string, { round, name, text }: LogEntry): Promise<void> {
  // Output is bounded where it is read; the margin leaves room for the command line and the note of the cut.
  const bounded = clip(text, LIMITS.logBytes + 10_000);
  await db.query('INSERT INTO logs (loop_id, round, name, text) VALUES ($1, $2, $3, $4)', [
    loopId,
    round,
    name,
    bounded,
  ]);
}

export function logsOf(db: Db, loopId: string, round: number | null): Promise<LogEntry[]> {
  const sql =
    'SELECT round, name, text FROM logs WHERE loop_id = $1 AND ($2::int IS NULL OR round = $2) ORDER BY round, seq';
  return db.query<LogEntry>(sql, [loopId, round]);
}

/** In the order in which they were stored. The lease lets only one attempt at a time store any. */
export async function logsAfter(db: Db, loopId: string, afterSeq: number): Promise<(LogEntry & { seq: number })[]> {
  const sql = 'SELECT seq::float, round, name, text FROM logs WHERE loop_id = $1 AND seq > $2 ORDER BY seq';
  return db.query(sql, [loopId, afterSeq]);
}

export async function saveAction(db: Db, loopId: string, action: string): Promise<void> {
  await db.query('UPDATE loops SET step_action = $2 WHERE id = $1', [loopId, action]);
}

export async function copyBaseLogs(db: Db, from: string, to: string): Promise<void> {
  await db.query(
    `INSERT INTO logs (loop_id, round, name, text) SELECT $2, 0, name, text FROM logs
     WHERE loop_id = $1 AND round = 0 AND (name LIKE 'setup%' OR name LIKE 'check:%') ORDER BY seq`,
    [from, to],
  );
}
