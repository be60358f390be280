import type { LoopSpec } from '../types/options.js';
import { type Db, json } from './ledger.js';
import type { NewLoop } from './loops.js';

/** What each firing makes a loop from. `ref` is looked up afresh each time. */
export interface SchedulePlan extends Pick<NewLoop, 'source' | 'taskQueue' | 'rubricId' | 'rubricVersion'> {
  spec: LoopSpec;
  ref: string;
}

export interface ScheduleRecord {
  name: string;
  cron: string;
  plan: SchedulePlan;
}

/** What came of a firing: the loop that it started, or the one that was still at work. */
export type Fired = { started: string } | { skippedFor: string };

/** False where the name is taken. */
export async function insertSchedule(db: Db, { name, cron, plan }: ScheduleRecord): Promise<boolean> {
  const sql = 'INSERT INTO schedules (name, cron, plan) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING name';
  return (await db.query(sql, [name, cron, json(plan)])).length > 0;
}

export function schedulesNamed(db: Db, name: string | null): Promise<ScheduleRecord[]> {
  return db.query('SELECT name, cron, plan FROM schedules WHERE $1::text IS NULL OR name = $1 ORDER BY name', [name]);
}

export async function deleteSchedule(db: Db, name: string): Promise<boolean> {
  return (await db.query('DELETE FROM schedules WHERE name = $1 RETURNING name', [name])).length > 0;
}

/** The schedule's loop that is running or waiting. An escalated one holds nothing up. */
export async function busyLoopOf(db: Db, name: string): Promise<string | null> {
  const sql = `SELECT id FROM loops WHERE schedule = $1 AND open AND status IN ('running', 'waiting')`;
  return (await db.query<{ id: string }>(sql, [name]))[0]?.id ?? null;
}
