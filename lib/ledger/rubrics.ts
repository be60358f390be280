import type { LoopState } from '../loop/state.js';
import type { LoopStatus } from '../loop/status.js';
import type { Rubric } from '../types/rubric.js';
import type { Db } from './ledger.js';
import { saveVersion } from './rubric-versions.js';

export interface RubricRecord {
  id: string;
  name: string | null;
  /** The approved version. */
  version: string;
  paths: string[];
  pendingId: string | null;
}

function select(db: Db, where: string, values: unknown[]): Promise<RubricRecord[]> {
  return db.query<RubricRecord>(
    `SELECT id, name, version, ARRAY(SELECT path FROM rubric_paths WHERE rubric_id = r.id ORDER BY path) AS paths,
            (SELECT id FROM proposals WHERE rubric_id = r.id AND state = 'pending') AS "pendingId"
     FROM rubrics r WHERE ${where}`,
    values,
  );
}

export async function rubricById(db: Db, id: string): Promise<RubricRecord | null> {
  return (await select(db, 'id::text = $1', [id]))[0] ?? null;
}

export async function rubricByPath(db: Db, path: string): Promise<RubricRecord | null> {
  return (await select(db, 'id = (SELECT rubric_id FROM rubric_paths WHERE path = $1)', [path]))[0] ?? null;
}

export async function rubricByName(db: Db, name: string): Promise<RubricRecord | null> {
  return (await select(db, 'name = $1', [name]))[0] ?? null;
}

export function allRubrics(db: Db): Promise<RubricRecord[]> {
  return select(db, 'true', []);
}

/** Until the transaction ends, nobody else changes this rubric's standing. */
export async function lockRubric(db: Db, id: string): Promise<RubricRecord> {
  await db.query('SELECT FROM rubrics WHERE id = $1 FOR NO KEY UPDATE', [id]);
  const rubric = await rubricById(db, id);
  if (!rubric) throw new Error(`The ledger has no rubric ${id}.`);
  return rubric;
}

/** So that two first uses at once make one rubric. */
export async function lockRegistry(db: Db): Promise<void> {
  await db.query(`SELECT pg_advisory_xact_lock(hashtextextended('countersign rubrics', 0))`);
}

export async function insertRubric(db: Db, rubric: Rubric): Promise<string> {
  await saveVersion(db, rubric);
  const sql = 'INSERT INTO rubrics (name, version) VALUES ($1, $2) RETURNING id';
  return (await db.query<{ id: string }>(sql, [rubric.name, rubric.version]))[0]?.id ?? '';
}

export async function bindPath(db: Db, path: string, rubricId: string): Promise<void> {
  await db.query('INSERT INTO rubric_paths (path, rubric_id) VALUES ($1, $2)', [path, rubricId]);
}

/** Where a rubric's file stands in git. */
export interface RubricPlace {
  /** The names that its repository goes by. */
  repositories: string[];
  pathInRepository: string | null;
  /** The commit that had last changed the file when it was first seen in one. */
  rubricCommit: string | null;
}

type KnownPlace = RubricPlace & { rubricId: string; hasOwners: boolean };

const WITH_VERSION = 'rubric_paths p JOIN rubrics r ON r.id = p.rubric_id JOIN rubric_versions v USING (version)';
const HAS_OWNERS = `json_array_length(v.rubric->'owners') > 0`;

export async function savePlace(db: Db, path: string, place: RubricPlace): Promise<void> {
  const sql = `UPDATE rubric_paths SET repositories = $2, path_in_repository = $3, rubric_commit = coalesce(rubric_commit, $4)
               WHERE path = $1`;
  await db.query(sql, [path, place.repositories, place.pathInRepository, place.rubricCommit]);
}

export function placesAt(db: Db, pathInRepository: string): Promise<KnownPlace[]> {
  const sql = `SELECT rubric_id AS "rubricId", repositories, path_in_repository AS "pathInRepository",
                      rubric_commit AS "rubricCommit", ${HAS_OWNERS} AS "hasOwners"
               FROM ${WITH_VERSION} WHERE path_in_repository = $1
               ORDER BY (SELECT min(seq) FROM proposals WHERE rubric_id = p.rubric_id)`;
  return db.query(sql, [pathInRepository]);
}

/** Files that end so, and whose place has never been looked up. With them, owned ones that had no remote or no commit. */
export async function pathsToLookAt(db: Db, ending: string): Promise<string[]> {
  const sql = `SELECT path FROM rubric_paths WHERE repositories IS NULL AND right(path, length($1) + 1) = '/' || $1
               UNION (SELECT path FROM ${WITH_VERSION}
                      WHERE path_in_repository = $1 AND (cardinality(repositories) = 1 OR rubric_commit IS NULL)
                        AND ${HAS_OWNERS})`;
  return (await db.query<{ path: string }>(sql, [ending])).map(({ path }) => path);
}

export async function pathInRepositoryOf(db: Db, path: string): Promise<string | null> {
  const sql = 'SELECT path_in_repository AS path FROM rubric_paths WHERE path = $1';
  return (await db.query<{ path: string | null }>(sql, [path]))[0]?.path ?? null;
}

export async function setApproved(db: Db, id: string, rubric: Rubric): Promise<void> {
  await db.query('UPDATE rubrics SET version = $2, name = $3 WHERE id = $1', [id, rubric.version, rubric.name]);
}

export interface Watched {
  path: string;
  /** Changes whenever the rubric's standing does. */
  standingKey: string;
  /** Whether the file is known to belong on this host, so that its absence is an edit. */
  expected: boolean;
}

/**
 * The files of rubrics that an open loop uses, or that have an undecided edit. A given draft's loop that has no file
 * watches none, since the checkout may hold that draft's own rubric.
 */
export function watchedPaths(db: Db, host: string): Promise<Watched[]> {
  return db.query<Watched>(
    `WITH used AS (SELECT DISTINCT rubric_id, rubric_path, rubric_host FROM loops
                   WHERE open AND status <> 'escalated' AND (rubric_path IS NOT NULL OR spec->'given' IS NULL))
     SELECT f.path, concat(r.version, p.id) AS "standingKey",
            EXISTS (SELECT FROM used WHERE rubric_path = f.path AND rubric_host = $1)
              OR coalesce(p.path = f.path AND p.host = $1, false) AS expected
     FROM rubric_paths f JOIN rubrics r ON r.id = f.rubric_id
     LEFT JOIN proposals p ON p.rubric_id = r.id AND p.state = 'pending'
     WHERE p.id IS NOT NULL OR r.id IN (SELECT rubric_id FROM used)`,
    [host],
  );
}

/** Open loops that the rubric still governs. An escalated one is past it. */
export function governedLoops(
  db: Db,
  rubricId: string,
): Promise<(LoopStatus & { id: string; state: LoopState | null })[]> {
  const sql = `SELECT id, status, reason, open, state FROM loops
               WHERE rubric_id = $1 AND open AND status <> 'escalated' ORDER BY id`;
  return db.query(sql, [rubricId]);
}

export async function loopsJudgedUnder(db: Db, rubricId: string, version: string): Promise<string[]> {
  const sql = `SELECT id FROM loops l WHERE rubric_id = $1
               AND EXISTS (SELECT FROM verdicts WHERE loop_id = l.id AND version = $2)`;
  return (await db.query<{ id: string }>(sql, [rubricId, version])).map(({ id }) => id);
}
