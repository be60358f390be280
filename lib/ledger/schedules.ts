import type { Variables } from '../spec/spec.js';
import { json, TRUE, type Db } from './ledger.js';
import type { SchedulePlan } from './tables.js';

export interface ScheduleRecord {
  name: string;
  cron: string;
  plan: SchedulePlan;
}

/** What came of a firing: the loop that it started, or the one that was still at work. */
export type Fired = { started: string } | { skippedFor: string };

/** False where the name is taken. */
export async function insertSchedule(db: Db, { name, cron, plan }: ScheduleRecord): Promise<boolean> {
  const added = await db
    .insertInto('schedules')
    .values({ name, cron, plan: json(plan) })
    .onConflict((conflict) => conflict.doNothing())
    .returning('name')
    .executeTakeFirst();
  return added !== undefined;
}

/** With no name, all of them. */
export function schedulesNamed(db: Db, name: string | null): Promise<ScheduleRecord[]> {
  const schedules = db.selectFrom('schedules').select(['name', 'cron', 'plan']).orderBy('name');
  return (name === null ? schedules : schedules.where('name', '=', name)).execute();
}

export async function deleteSchedule(db: Db, name: string): Promise<void> {
  await db.deleteFrom('schedules').where('name', '=', name).execute();
}

export async function bindSchedule(db: Db, { name, plan }: ScheduleRecord, variables: Variables): Promise<void> {
  await db
    .updateTable('schedules')
    .set({ plan: json({ ...plan, spec: { ...plan.spec, variables } }) })
    .where('name', '=', name)
    .execute();
}

/** The schedule's loop that is running or waiting. An escalated one holds nothing up. */
export async function busyLoopOf(db: Db, name: string): Promise<string | null> {
  return (
    (
      await db
        .selectFrom('loops')
        .select('id')
        .where('schedule', '=', name)
        .where('open', '=', TRUE)
        .where('status', '<>', 'escalated')
        .executeTakeFirst()
    )?.id ?? null
  );
}
