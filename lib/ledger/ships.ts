import { sql } from 'kysely';
import type { Transition } from '../../workflows/loop/state.js';
import type { Act } from '../views/loop.js';
import { actsWhere, shownActs } from './acts.js';
import { addEvent } from './events.js';
import { json, TRUE, type Db } from './ledger.js';

// The acts that have a draft delivered, and how they lapse.

/** A `ship`, or an `allow` that has confirmed retired tests too. */
const SHIPS = sql<boolean>`(kind = 'ship' OR change->>'kind' = 'shipped')`;

/** The accepted `retry`s and `ship`s of a loop, oldest first. */
export function retriesAndShipsOf(
  db: Db,
  loopId: string,
): Promise<{ target: string | null; transition: Transition | null }[]> {
  return db
    .selectFrom('acts')
    .select(['target', 'change as transition'])
    .where('loopId', '=', loopId)
    .where('accepted', '=', TRUE)
    .where((eb) => eb('kind', '=', 'retry').or(SHIPS))
    .orderBy('seq')
    .execute();
}

/** A ship that waits for a first draft was checked against owners who may be so no longer. */
export async function lapseEarlyShips(db: Db, rubricId: string): Promise<void> {
  const undelivered = db
    .selectFrom('loops')
    .select('id')
    .where('rubricId', '=', rubricId)
    .where('open', '=', TRUE)
    .except(db.selectFrom('deliveries').select('loopId as id'));
  await db
    .updateTable('acts')
    .set({ accepted: false, reason: 'the rubric changed before there was a draft to ship: send it again' })
    .where((eb) => eb.and({ kind: 'ship', accepted: true, target: null }))
    .where('loopId', 'in', undelivered)
    .execute();
}

/** Has a `ship` count only if the loop ends as approved. */
export async function limitShipsToApproval(
  db: Db,
  which: { seq: string } | { loopId: string; target: string },
): Promise<void> {
  const key = 'seq' in which ? { seq: which.seq } : which;
  await db
    .updateTable('acts')
    .set({ conditions: json({ ifApproved: true }) })
    .where((eb) => eb.and(key))
    .where('kind', 'in', ['ship', 'allow'])
    .execute();
}

/** Takes back each accepted `ship` that was given only for an approval, unless its draft is the `approved` one. */
export async function lapseShipsUnlessOf(
  db: Db,
  loopId: string,
  approved: string | null,
  reason: string,
): Promise<void> {
  const lapsed = await db
    .updateTable('acts')
    .set({ accepted: false, reason })
    .where((eb) => eb.and({ loopId, accepted: true }).and(SHIPS))
    .where('target', 'is distinct from', approved)
    .where(sql<boolean>`(conditions->>'ifApproved')::boolean`)
    .returning(['id', 'by', 'kind as act'])
    .execute();
  for (const act of lapsed) await addEvent(db, loopId, { kind: 'act', ...act, accepted: false, reason });
}

/** Whether a `ship` was accepted, and later taken back. */
export async function hasLapsedShip(db: Db, loopId: string): Promise<boolean> {
  return (
    (await actsWhere(db, (eb) => eb.and({ loopId, accepted: false }).and(SHIPS).and('change', 'is not', null))).length >
    0
  );
}

/** The accepted `ship` that covers a draft. */
export async function shipOf(db: Db, loopId: string, draft: string): Promise<Act | null> {
  const ships = await shownActs(db, (eb) => eb.and({ loopId, accepted: true }).and(SHIPS));
  return ships.findLast(({ target }) => target === draft || target === null) ?? null;
}

/** The commit message that came with a ship, if any. */
export async function messageOfShip(db: Db, loopId: string, id: string): Promise<string | null> {
  return (
    (
      await db
        .selectFrom('acts')
        .select('message')
        .where((eb) => eb.and({ loopId, id, accepted: true }))
        .executeTakeFirst()
    )?.message ?? null
  );
}
