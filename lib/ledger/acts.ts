import type { ActRequest } from '../loop/acts.js';
import type { Transition } from '../loop/state.js';
import type { Rebinding } from '../types/options.js';
import type { Act } from '../views/loop.js';
import { addEvent } from './events.js';
import type { Db } from './ledger.js';

/** An act is done to a loop, to a rubric, or to a rubric by way of one of its loops. */
export interface Scope {
  loopId: string | null;
  rubricId: string | null;
}

/** What the sender took for granted. Only the client records these, and each can only have an act refused. */
export interface Conditions {
  /** Of `ship`: that the loop ends as approved. */
  ifApproved?: boolean;
  /** Of `ship` as an override: the `obstaclesKey` of what stood against the draft. */
  obstacles?: string;
  /** Of `revise` and `retry`, whose meaning depends on what the loop waits for: what the act is to do. */
  does?: Transition['kind'];
  /** Of an answer: what the writer had asked. Its files, and so the act's draft, may be the same for a later question. */
  question?: string;
  /** Of a decision on a rubric's edit: the proposal that was read, and the version that it was compared with. */
  proposal?: string;
  against?: string;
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

const STORED =
  'seq, id, kind, by, note, target, signature, accepted, conditions, rebinding, loop_id AS "loopId", rubric_id AS "rubricId"';
const SHOWN = 'id, kind, by, note, target, accepted, verified, reason, created_at AS at';

export async function insertAct(
  db: Db,
  scope: Scope,
  act: ActRequest & { id: string; message?: string; conditions?: Conditions; rebinding?: Rebinding },
): Promise<StoredAct> {
  const [row] = await db.query<StoredAct>(
    `INSERT INTO acts (loop_id, rubric_id, id, kind, by, note, target, signature, message, conditions, rebinding)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING ${STORED}`,
    [
      scope.loopId,
      scope.rubricId,
      act.id,
      act.kind,
      act.by,
      act.note,
      act.target,
      act.signature,
      act.message,
      act.conditions,
      act.rebinding,
    ],
  );
  if (!row) throw new Error('The act was not recorded.');
  return row;
}

/**
 * Records an act of the client's, whose id is new, and has `handOn` pass it on. A transaction may run again after it has
 * committed, and then neither is done twice. Resolves to the act's `seq`.
 */
export async function recordActOnce(
  db: Db,
  scope: Scope,
  act: Parameters<typeof insertAct>[2],
  handOn: (stored: StoredAct) => Promise<unknown>,
): Promise<string> {
  const sql = 'SELECT seq FROM acts WHERE (loop_id = $1 OR rubric_id = $2) AND id = $3 ORDER BY seq';
  const [known] = await db.query<{ seq: string }>(sql, [scope.loopId, scope.rubricId, act.id]);
  if (known) return known.seq;
  const stored = await insertAct(db, scope, act);
  await handOn(stored);
  return stored.seq;
}

export async function actBySeq(db: Db, seq: string): Promise<StoredAct | null> {
  return (await db.query<StoredAct>(`SELECT ${STORED} FROM acts WHERE seq = $1`, [seq]))[0] ?? null;
}

export async function actByArrival(db: Db, arrival: string): Promise<{ transition: Transition | null } | null> {
  const sql = 'SELECT change AS transition FROM acts WHERE arrival = $1';
  const [row] = await db.query<{ transition: Transition | null }>(sql, [arrival]);
  return row ?? null;
}

/** The act of that id which the client recorded, and whose signal has not been seen yet. */
export async function recordedAct(db: Db, loopId: string, { id, kind }: ActRequest): Promise<StoredAct | null> {
  const sql = `SELECT ${STORED} FROM acts WHERE loop_id = $1 AND id = $2 AND kind = $3 AND arrival IS NULL ORDER BY seq`;
  return (await db.query<StoredAct>(sql, [loopId, id, kind]))[0] ?? null;
}

/** Whether an act that the client recorded, on the loop or its rubric, has yet to be ruled on. */
export async function hasUndecidedActs(db: Db, { loopId, rubricId }: Scope): Promise<boolean> {
  const sql = 'SELECT FROM acts WHERE (loop_id = $1 OR rubric_id = $2) AND accepted IS NULL LIMIT 1';
  return (await db.query(sql, [loopId, rubricId])).length > 0;
}

/** A ship that waits for a first draft was checked against owners who may be so no longer. */
export async function lapseEarlyShips(db: Db, rubricId: string): Promise<void> {
  await db.query(
    `UPDATE acts SET accepted = false, reason = 'the rubric changed before there was a draft to ship: send it again'
     WHERE kind = 'ship' AND accepted AND target IS NULL
       AND loop_id IN (SELECT id FROM loops WHERE rubric_id = $1 AND open EXCEPT SELECT loop_id FROM deliveries)`,
    [rubricId],
  );
}

/** Takes back an accepted `ship` that was given only for an approval. */
export async function lapseShipIfApproved(db: Db, loopId: string, draft: string, reason: string): Promise<void> {
  const lapsed = await db.query<Pick<Act, 'id' | 'by'>>(
    `UPDATE acts SET accepted = false, reason = $3
     WHERE loop_id = $1 AND kind = 'ship' AND target = $2 AND accepted AND (conditions->>'ifApproved')::boolean
     RETURNING id, by`,
    [loopId, draft, reason],
  );
  for (const act of lapsed) await addEvent(db, loopId, { kind: 'act', act: 'ship', ...act, accepted: false, reason });
}

/** Whether a `ship` of this draft was accepted, and later taken back. */
export async function hasLapsedShip(db: Db, loopId: string, draft: string): Promise<boolean> {
  const sql = `SELECT FROM acts WHERE loop_id = $1 AND kind = 'ship' AND target = $2 AND NOT accepted AND change IS NOT NULL`;
  return (await db.query(sql, [loopId, draft])).length > 0;
}

/** A signed act spends its id even when it is refused, or it could be played again at a better moment. */
export async function idIsSpent(db: Db, { loopId, rubricId, id }: StoredAct): Promise<boolean> {
  const sql = 'SELECT FROM acts WHERE (loop_id = $1 OR rubric_id = $2) AND id = $3 AND (accepted OR verified)';
  return (await db.query(sql, [loopId, rubricId, id])).length > 0;
}

export async function settleAct(db: Db, act: StoredAct, arrival: string | null, result: ActResult): Promise<void> {
  const { accepted, verified, reason } = result;
  await db.query(
    `UPDATE acts SET arrival = $2, accepted = $3, verified = $4, reason = $5, target = coalesce(target, $6), change = $7,
            signed_text = $8
     WHERE seq = $1`,
    [act.seq, arrival, accepted, verified, reason, result.target, result.transition, result.signedText],
  );
  if (act.loopId)
    await addEvent(db, act.loopId, { kind: 'act', act: act.kind, id: act.id, by: act.by, accepted, reason });
}

async function shown(db: Db, where: string, values: unknown[]): Promise<Act[]> {
  const rows = await db.query<Omit<Act, 'at'> & { at: Date }>(
    `SELECT ${SHOWN} FROM acts WHERE ${where} ORDER BY seq`,
    values,
  );
  return rows.map((row) => ({ ...row, at: row.at.toISOString() }));
}

export async function shownAct(db: Db, seq: string): Promise<Act | null> {
  return (await shown(db, 'seq = $1', [seq]))[0] ?? null;
}

/** A loop's own acts, and those on its rubric while that governed it. */
export function actsOfLoop(db: Db, loopId: string): Promise<Act[]> {
  return shown(
    db,
    `seq IN (SELECT seq FROM acts WHERE loop_id = $1 UNION
             SELECT seq FROM acts a JOIN loops l USING (rubric_id)
             WHERE l.id = $1 AND a.created_at >= l.created_at AND ((l.open AND l.status <> 'escalated') OR a.created_at <= l.updated_at))`,
    [loopId],
  );
}

export function actsOfRubric(db: Db, rubricId: string): Promise<Act[]> {
  return shown(db, 'rubric_id = $1', [rubricId]);
}

/** The accepted `ship` that covers a draft. */
export async function shipOf(db: Db, loopId: string, draft: string): Promise<Act | null> {
  const where = `loop_id = $1 AND kind = 'ship' AND accepted AND (target = $2 OR target IS NULL)`;
  return (await shown(db, where, [loopId, draft])).at(-1) ?? null;
}

/** The commit message that came with a ship, if any. */
export async function messageOfShip(db: Db, loopId: string, actId: string): Promise<string | null> {
  const sql = 'SELECT message FROM acts WHERE loop_id = $1 AND id = $2 AND accepted';
  return (await db.query<{ message: string | null }>(sql, [loopId, actId]))[0]?.message ?? null;
}
