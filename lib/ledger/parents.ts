import { CHILD_SIGNAL, type ParentKind } from '../loop/names.js';
import type { LandingProgress, LandingSpec } from '../types/landing.js';
import type { PullRequest } from '../types/pull-request.js';
import { type Db, json } from './ledger.js';
import { post } from './outbox.js';

/** A workflow that starts loops in order. */
export interface Parent {
  id: string;
  kind: ParentKind;
  taskQueue: string;
}

export interface LandingRecord extends Parent {
  open: boolean;
  spec: LandingSpec;
  progress: LandingProgress;
  revision: number;
  receipt: string | null;
  pullRequest: PullRequest | null;
}

const COLUMNS = 'id, kind, task_queue AS "taskQueue"';

/** Records it, and has a worker start its workflow. False where the id is taken. */
export async function insertParent(
  db: Db,
  { id, kind, taskQueue }: Parent,
  landing?: Pick<LandingRecord, 'spec' | 'progress'>,
): Promise<boolean> {
  const sql = `INSERT INTO parents (id, kind, task_queue, spec, progress) VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT DO NOTHING RETURNING id`;
  const rows = await db.query(sql, [
    id,
    kind,
    taskQueue,
    landing && json(landing.spec),
    landing && json(landing.progress),
  ]);
  if (rows.length > 0) await post(db, [{ kind: 'start', loopId: id }]);
  return rows.length > 0;
}

export async function findOpenParent(db: Db, id: string): Promise<Parent | null> {
  return (await db.query<Parent>(`SELECT ${COLUMNS} FROM parents WHERE id = $1 AND open`, [id]))[0] ?? null;
}

/** Open ones, but for those whose workflow has yet to be started. */
export function startedParents(db: Db): Promise<Parent[]> {
  return db.query<Parent>(`SELECT ${COLUMNS} FROM parents WHERE open
                           AND id NOT IN (SELECT starts_loop FROM outbox WHERE starts_loop IS NOT NULL)`);
}

const LANDINGS = `SELECT ${COLUMNS}, open, spec, progress, revision, receipt, pull_request AS "pullRequest"
                  FROM parents WHERE kind = 'landing'`;

export async function findLanding(db: Db, id: string): Promise<LandingRecord | null> {
  return (await db.query<LandingRecord>(`${LANDINGS} AND id = $1`, [id]))[0] ?? null;
}

/** Open ones first, then the newest. */
export function latestLandings(db: Db, limit: number): Promise<LandingRecord[]> {
  return db.query<LandingRecord>(`${LANDINGS} ORDER BY open DESC, created_at DESC LIMIT $1`, [limit]);
}

/** For each of these loops: where it is meant to land, with what, and the latest finished landing that took it. */
export function landingFactsOf(
  db: Db,
  loopIds: string[],
): Promise<
  { id: string; target: string | null; builtOn: string[]; landing: { id: string; moved: string | null } | null }[]
> {
  const sql = `WITH taken AS (
                 SELECT DISTINCT ON (loop) loop, id, CASE WHEN (progress->>'updated')::boolean THEN spec->>'onto' END AS moved
                 FROM parents, json_array_elements_text(progress->'landed') loop
                 WHERE NOT open AND loop = ANY($1) ORDER BY loop, created_at DESC)
               SELECT id, spec->>'target' AS target, coalesce(spec->'builtOn', '[]') AS "builtOn",
                      (SELECT json_build_object('id', id, 'moved', moved) FROM taken WHERE loop = l.id) AS landing
               FROM loops l WHERE id = ANY($1)`;
  return db.query(sql, [loopIds]);
}

/** False where the landing has changed or closed since it was read. */
export async function saveProgress(
  db: Db,
  { id, revision }: LandingRecord,
  progress: LandingProgress,
): Promise<boolean> {
  const sql =
    'UPDATE parents SET progress = $3, revision = $2 + 1 WHERE id = $1 AND revision = $2 AND open RETURNING id';
  return (await db.query(sql, [id, revision, json(progress)])).length > 0;
}

/** Gives the receipt that stands, which is the earlier one where another attempt had stored it. */
export async function saveLandingReceipt(db: Db, id: string, envelope: string): Promise<string> {
  const sql = 'UPDATE parents SET receipt = coalesce(receipt, $2) WHERE id = $1 RETURNING receipt';
  return (await db.query<{ receipt: string }>(sql, [id, envelope]))[0]?.receipt ?? envelope;
}

export async function closeParent(db: Db, id: string): Promise<void> {
  await db.query('UPDATE parents SET open = false WHERE id = $1', [id]);
}

export async function wakeParents(db: Db, ids: string[]): Promise<void> {
  const messages = [...new Set(ids)].map(
    (id) => ({ kind: 'signal', loopId: id, name: CHILD_SIGNAL, payload: {} }) as const,
  );
  if (messages.length > 0) await post(db, messages);
}
