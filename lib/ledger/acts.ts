import { type Expression, type ExpressionBuilder, sql, type SqlBool } from 'kysely';
import type { Conditions } from '../../workflows/loop/actions.js';
import { ACT_SIGNALS } from '../../workflows/loop/names.js';
import { type ActRequest, targetKeyOf } from '../../workflows/loop/signals.js';
import type { Transition } from '../../workflows/loop/state.js';
import type { Rebinding } from '../spec/spec.js';
import type { Act } from '../views/loop.js';
import { addEvent } from './events.js';
import { json, TRUE, type Db } from './ledger.js';
import type { Message } from './outbox.js';
import type { Tables } from './tables.js';

/** An act is done to a loop, to a rubric, or to a rubric by way of one of its loops. */
export interface Scope {
  loopId: string | null;
  rubricId: string | null;
}

export interface StoredAct extends ActRequest, Scope {
  seq: string;
  id: string;
  accepted: boolean | null;
  conditions: Conditions | null;
  /** Of a `retry` that the client recorded. */
  rebinding: Rebinding | null;
}

export interface ActResult {
  accepted: boolean;
  verified: boolean;
  reason: string | null;
  /** The draft that it came to mean, where it named none. */
  target?: string | null;
  /** What it does to the loop, kept so that a retried activity gives the same answer. */
  transition?: Transition;
  /** What its signature is of, kept for receipts. */
  signedText?: string;
}

type Condition = (eb: ExpressionBuilder<Tables, 'acts'>) => Expression<SqlBool>;
type NewAct = ActRequest & { id: string; message?: string; conditions?: Conditions; rebinding?: Rebinding };

const STORED = [
  'seq',
  'id',
  'kind',
  'by',
  'note',
  'target',
  'signature',
  'accepted',
  'conditions',
  'rebinding',
  'loopId',
  'rubricId',
] as const;

/** Oldest first. */
export function actsWhere(db: Db, condition: Condition): Promise<StoredAct[]> {
  return db.selectFrom('acts').select(STORED).where(condition).orderBy('seq').execute();
}

function within({ loopId, rubricId }: Scope): Condition {
  // In SQL nothing equals null, so a part of the scope that is absent matches no act.
  return (eb) => eb('loopId', '=', loopId).or('rubricId', '=', rubricId);
}

export function insertAct(db: Db, scope: Scope, act: NewAct): Promise<StoredAct> {
  const { id, kind, by, note, target, signature, message, conditions, rebinding } = act;
  const extras = { message, conditions: conditions && json(conditions), rebinding: rebinding && json(rebinding) };
  return db
    .insertInto('acts')
    .values({ ...scope, id, kind, by, note, target, signature, ...extras })
    .returning(STORED)
    .executeTakeFirstOrThrow();
}

/**
 * Records an act of the client's, whose id is new, and has `handOn` pass it on. A transaction may run again after it has
 * committed, and then neither is done twice. Resolves to the act's `seq`.
 */
export async function recordActOnce(
  db: Db,
  scope: Scope,
  act: NewAct,
  handOn: (stored: StoredAct) => Promise<unknown>,
): Promise<string> {
  const [known] = await actsWhere(db, (eb) => eb('id', '=', act.id).and(within(scope)(eb)));
  if (known) return known.seq;
  const stored = await insertAct(db, scope, act);
  await handOn(stored);
  return stored.seq;
}

export async function actByArrival(db: Db, arrival: string): Promise<{ transition: Transition | null } | null> {
  return (
    (await db.selectFrom('acts').select('change as transition').where('arrival', '=', arrival).executeTakeFirst()) ??
    null
  );
}

/** The act of that id which the client recorded, and whose signal has not been seen yet. */
export async function recordedAct(db: Db, scope: Scope, { id, kind }: ActRequest): Promise<StoredAct | null> {
  if (id === null) return null;
  return (await actsWhere(db, (eb) => eb.and({ ...scope, id, kind, arrival: null })))[0] ?? null;
}

/** The acts that the client has recorded, and that have yet to be ruled on. */
export function undecidedActs(db: Db, scope: Scope): Promise<StoredAct[]> {
  return actsWhere(db, (eb) => eb('accepted', 'is', null).and(within(scope)(eb)));
}

export async function refuseUndecided(db: Db, loopId: string, reason: string): Promise<void> {
  await db
    .updateTable('acts')
    .set({ accepted: false, reason })
    .where('loopId', '=', loopId)
    .where('accepted', 'is', null)
    .execute();
}

/** A signed act spends its id even when it is refused, or it could be played again at a better moment. */
export async function idIsSpent(db: Db, act: StoredAct): Promise<boolean> {
  const spent = await actsWhere(db, (eb) =>
    eb('id', '=', act.id)
      .and(within(act)(eb))
      .and(eb('accepted', '=', TRUE).or('verified', '=', TRUE)),
  );
  return spent.length > 0;
}

export async function settleAct(db: Db, act: StoredAct, arrival: string | null, result: ActResult): Promise<void> {
  const { accepted, verified, reason, signedText, transition } = result;
  await db
    .updateTable('acts')
    .set({
      arrival,
      accepted,
      verified,
      reason,
      signedText,
      target: act.target ?? result.target,
      change: transition && json(transition),
    })
    .where('seq', '=', act.seq)
    .execute();
  if (act.loopId)
    await addEvent(db, act.loopId, { kind: 'act', act: act.kind, id: act.id, by: act.by, accepted, reason });
}

export async function shownActs(db: Db, condition: Condition): Promise<Act[]> {
  const rows = await db
    .selectFrom('acts')
    .select(['id', 'kind', 'by', 'note', 'target', 'accepted', 'verified', 'reason', 'createdAt as at'])
    .where(condition)
    .orderBy('seq')
    .execute();
  return rows.map((row) => ({ ...row, at: row.at.toISOString() }));
}

export async function shownAct(db: Db, seq: string): Promise<Act | null> {
  return (await shownActs(db, (eb) => eb('seq', '=', seq)))[0] ?? null;
}

/** Of the client's acts, whose ids are random. A signal may repeat one later. */
export async function actById(db: Db, id: string): Promise<Act> {
  const [act] = await shownActs(db, (eb) => eb('id', '=', id));
  if (!act) throw new Error('The ledger has lost the act.');
  return act;
}

/** What each accepted act of a loop did to it, oldest first. */
export function effectsOfActs(
  db: Db,
  loopId: string,
): Promise<(Pick<Act, 'id' | 'kind' | 'note' | 'target'> & { transition: Transition | null })[]> {
  return db
    .selectFrom('acts')
    .select(['id', 'kind', 'note', 'target', 'change as transition'])
    .where((eb) => eb.and({ loopId, accepted: true }))
    .orderBy('seq')
    .execute();
}

/** A loop's own acts, and those on its rubric while that governed it. */
export function actsOfLoop(db: Db, loopId: string): Promise<Act[]> {
  const own = db.selectFrom('acts').select('seq').where('loopId', '=', loopId);
  const onRubric = db
    .selectFrom('acts as a')
    .innerJoin('loops as l', 'l.rubricId', 'a.rubricId')
    .select('seq')
    .where('l.id', '=', loopId)
    .whereRef('a.createdAt', '>=', 'l.createdAt')
    .where((eb) =>
      eb.or([eb('open', '=', TRUE).and('status', '<>', 'escalated'), eb('a.createdAt', '<=', eb.ref('updatedAt'))]),
    );
  return shownActs(db, (eb) => eb('seq', 'in', own.union(onRubric)));
}

export function actsOfRubric(db: Db, rubricId: string): Promise<Act[]> {
  return shownActs(db, (eb) => eb('rubricId', '=', rubricId));
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** Null for a loop that has closed. */
export async function ticketOf(db: Db, loopId: string): Promise<string | null> {
  return (
    (await db.selectFrom('loops').select('ticket').where('id', '=', loopId).where('open', '=', TRUE).executeTakeFirst())
      ?.ticket ?? null
  );
}

/**
 * Gives the loop whose ticket that was, or null. Anyone can read a signal in its history, so the ticket is replaced
 * whatever becomes of the act, and whichever loop it was sent to.
 */
export async function spendTicket(db: Db, ticket: string): Promise<string | null> {
  if (!UUID.test(ticket)) return null;
  return (
    (
      await db
        .updateTable('loops')
        .set({ ticket: sql`DEFAULT` })
        .where('ticket', '=', ticket)
        .returning('id')
        .executeTakeFirst()
    )?.id ?? null
  );
}

/** The signal for an act that the client has recorded. Its note stays in the ledger: it may say what a history must not. */
export function signalOf({ kind, by, id, target }: StoredAct, workflowId: string): Message {
  const payload = { by, id, ...(target && { [targetKeyOf(kind)]: target }) };
  return { kind: 'signal', workflowId, signal: ACT_SIGNALS[kind], payload };
}
