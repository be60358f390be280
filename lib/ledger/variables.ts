import { WAKE_SIGNAL } from '../loop/names.js';
import type { Rebinding, Variables } from '../types/options.js';
import { reboundWarning } from '../views/wording.js';
import { warn } from './events.js';
import { json, type Db, type Ledger } from './ledger.js';
import { loopOf } from './loops.js';
import { post } from './outbox.js';
import { schedulesNamed, type ScheduleRecord } from './schedules.js';
import { lockLoop, recordStatus } from './status.js';

export async function noteLacking(db: Db, loopId: string, digests: string[]): Promise<void> {
  await db.query('UPDATE loops SET lacks = $2 WHERE id = $1', [loopId, digests]);
}

/** Has the loops go on that waited for no other values than these. Resolves to their ids. */
export async function resumeWith(ledger: Ledger, digests: string[]): Promise<string[]> {
  const lacking = await ledger.query<{ id: string }>('SELECT id FROM loops WHERE open AND lacks && $1', [digests]);
  const resumed: string[] = [];
  for (const { id } of lacking) if (await ledger.transaction((db) => bring(db, id, digests))) resumed.push(id);
  return resumed;
}

async function bring(db: Db, loopId: string, digests: string[]): Promise<boolean> {
  await lockLoop(db, loopId);
  const { lacks, reason } = await loopOf(db, loopId);
  if (!lacks?.length) return false;
  const left = lacks.filter((digest) => !digests.includes(digest));
  await noteLacking(db, loopId, left);
  if (left.length > 0) return false;
  // At once, so that a `wait` which follows does not report the wait that has just ended.
  if (reason === 'error') await recordStatus(db, loopId, { kind: 'working' });
  await post(db, [{ kind: 'signal', loopId, name: WAKE_SIGNAL, payload: {} }]);
  return true;
}

/** Call it with the loop locked. Its schedule follows, or each firing would wait for the old values again. */
export async function saveRebinding(db: Db, loopId: string, rebinding: Rebinding): Promise<void> {
  const { variables, changed } = rebinding;
  const { spec, schedule } = await loopOf(db, loopId);
  await db.query('UPDATE loops SET spec = $2 WHERE id = $1', [loopId, json({ ...spec, variables })]);
  if (changed.length === 0) return;
  await warn(db, loopId, reboundWarning(rebinding));
  for (const one of schedule === null ? [] : await schedulesNamed(db, schedule)) {
    await bindSchedule(db, one, variables);
    await warn(db, loopId, `The later loops of the schedule ${one.name} get those values too.`);
  }
}

/** An earlier release left its loops and schedules to any worker's variables. Each gets these, once. */
export async function bindUnbound(ledger: Ledger, variables: Variables): Promise<void> {
  const sql = `SELECT id FROM loops WHERE open AND release = ANY('{0.1.0,0.2.0}') AND spec->'variables' IS NULL`;
  for (const { id } of await ledger.query<{ id: string }>(sql)) {
    await ledger.transaction(async (db) => {
      await lockLoop(db, id);
      const { spec } = await loopOf(db, id);
      if (!spec.variables) await saveRebinding(db, id, { variables, changed: [] });
    });
  }
  for (const schedule of await schedulesNamed(ledger, null))
    if (!schedule.plan.spec.variables) await bindSchedule(ledger, schedule, variables);
}

async function bindSchedule(db: Db, { name, plan }: ScheduleRecord, variables: Variables): Promise<void> {
  const bound = { ...plan, spec: { ...plan.spec, variables } };
  await db.query('UPDATE schedules SET plan = $2 WHERE name = $1', [name, json(bound)]);
}
