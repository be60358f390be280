import { type SelectQueryBuilder, sql } from 'kysely';
import type { StepName } from '../../workflows/loop/decide.js';
import type { Delay } from '../common/delay.js';
import { Superseded } from '../common/errors.js';
import type { EventBody } from '../views/loop.js';
import { addEvent, addEventIf } from './events.js';
import { type Db, json, NOW, TRUE } from './ledger.js';
import { updateLoop } from './loops.js';
import type { Tables } from './tables.js';

/** The right to write a loop's results. A later attempt has a higher token, and takes that right away. */
export interface Lease {
  loopId: string;
  token: number;
  /** Set for a review beside the gate. Any attempt at another step than the gate takes its right away. */
  isEarly?: true;
}

export async function takeLease(
  db: Db,
  { loopId, token }: Lease,
  { step, round, attempt, version }: { step: StepName; round: number; attempt: number; version: string },
): Promise<void> {
  const take = db
    .updateTable('loops')
    .set({ lease: token, rubricVersion: version, round: sql`greatest(round, ${round})`, updatedAt: NOW })
    .set({ step, stepRound: round, stepSince: NOW, stepAction: null, waitingFor: null, lacks: null, failure: null })
    .$if(step !== 'gate', (update) => update.set({ sideLease: null }))
    .where('id', '=', loopId)
    .where('open', '=', TRUE)
    .where('lease', '<=', token)
    .returning('id');
  if (!(await addEventIf(db, take, { kind: 'step', step, round, attempt }))) throw new Superseded();
}

/** False where the loop has gone past that round's gate. */
export async function takeEarlyLease(db: Db, { loopId, token }: Lease, round: number): Promise<boolean> {
  const taken = await db
    .updateTable('loops')
    .set({ sideLease: token })
    .where((eb) => eb.and({ id: loopId, open: true, stepRound: round }))
    .where('step', 'in', ['write', 'gate'])
    .returning('id')
    .executeTakeFirst();
  return taken !== undefined;
}

/** Selects the loop, unless the lease is lost. */
export function leaseHolder(
  db: Db,
  { loopId, token, isEarly }: Lease,
): SelectQueryBuilder<Tables, 'loops', { id: string }> {
  return db
    .selectFrom('loops')
    .select('id')
    .where((eb) => eb.and({ id: loopId, open: true, [isEarly ? 'sideLease' : 'lease']: token }));
}

/** Nobody can then take it until the transaction ends. */
export async function holdsLease(db: Db, lease: Lease): Promise<boolean> {
  return (await leaseHolder(db, lease).forNoKeyUpdate().execute()).length > 0;
}

export async function saveDelay(db: Db, lease: Lease, wait: { delay: Delay; since: Date } | null): Promise<void> {
  if (lease.isEarly) return;
  await db
    .updateTable('loops')
    .set({ waitingFor: wait?.delay ?? null, waitingSince: wait?.since ?? null })
    .where((eb) => eb.and({ id: lease.loopId, open: true, lease: lease.token }))
    .execute();
}

/** Records why an attempt failed. Resolves to how many attempts at that step have failed at the same `progress`. */
export async function addFailure(
  db: Db,
  attempt: Tables['failures'],
  what: Omit<EventBody & { kind: 'attempt-failed' }, 'kind'>,
): Promise<number> {
  const { loopId, step, progress } = attempt;
  await db
    .insertInto('failures')
    .values(attempt)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await updateLoop(db, loopId, { failure: json({ message: what.message, detail: what.detail }) });
  await addEvent(db, loopId, { kind: 'attempt-failed', ...what });
  return countFailures(db, { loopId, step, progress });
}

export async function countFailures(db: Db, like: Partial<Tables['failures']>): Promise<number> {
  return (
    await db
      .selectFrom('failures')
      .select('attempt')
      .where((eb) => eb.and(like))
      .execute()
  ).length;
}
