import { WAKE_SIGNAL } from '../../workflows/loop/names.js';
import type { Rebinding, Variables } from '../spec/spec.js';
import { reboundWarning } from '../views/wording.js';
import { warn } from './events.js';
import { json, TRUE, type Db, type Ledger } from './ledger.js';
import { lockLoop, loopOf, updateLoop } from './loops.js';
import { wake } from './outbox.js';
import { bindSchedule, schedulesNamed } from './schedules.js';
import { recordStatus } from './status.js';

/** Has the loops go on that waited for no other values than these. Resolves to their ids. */
export async function resumeWith(ledger: Ledger, digests: string[]): Promise<string[]> {
  const lacking = await ledger
    .selectFrom('loops')
    .select('id')
    .where('open', '=', TRUE)
    .where((eb) => eb('lacks', '&&', eb.val(digests)))
    .execute();
  const resumed: string[] = [];
  for (const { id } of lacking) if (await ledger.transaction((db) => bring(db, id, digests))) resumed.push(id);
  return resumed;
}

async function bring(db: Db, loopId: string, digests: string[]): Promise<boolean> {
  await lockLoop(db, loopId);
  const { lacks, reason } = await loopOf(db, loopId);
  if (!lacks?.length) return false;
  const left = lacks.filter((digest) => !digests.includes(digest));
  await updateLoop(db, loopId, { lacks: left });
  if (left.length > 0) return false;
  // At once, so that a `wait` which follows does not report the wait that has just ended.
  if (reason === 'error') await recordStatus(db, loopId, { kind: 'working' });
  await wake(db, [loopId], WAKE_SIGNAL);
  return true;
}

/** Call it with the loop locked. Its schedule follows, or each firing would wait for the old values again. */
export async function saveRebinding(db: Db, loopId: string, rebinding: Rebinding): Promise<void> {
  const { variables, changed } = rebinding;
  const { spec, schedule } = await loopOf(db, loopId);
  await updateLoop(db, loopId, { spec: json({ ...spec, variables }) });
  if (changed.length === 0) return;
  await warn(db, loopId, reboundWarning(rebinding));
  for (const one of schedule === null ? [] : await schedulesNamed(db, schedule)) {
    await bindSchedule(db, one, variables);
    await warn(db, loopId, `The later loops of the schedule ${one.name} get those values too.`);
  }
}

/** Gives these variables, once, to the loops and schedules that a migration found without any. */
export async function bindUnbound(ledger: Ledger, variables: Variables): Promise<void> {
  if (!(await ledger.selectFrom('unbound').select('id').limit(1).executeTakeFirst())) return;
  await ledger.transaction(async (db) => {
    for (const { kind, id } of await db.deleteFrom('unbound').returningAll().execute()) {
      if (kind === 'schedule') {
        for (const schedule of await schedulesNamed(db, id)) await bindSchedule(db, schedule, variables);
      } else {
        await lockLoop(db, id);
        await saveRebinding(db, id, { variables, changed: [] });
      }
    }
  });
}
