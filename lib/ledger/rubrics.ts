import { type Expression, type ExpressionBuilder, sql, type SqlBool } from 'kysely';
import type { Reason } from '../../workflows/loop/status.js';
import type { Rubric } from '../rubric/rubric.js';
import { idsOf, TRUE, type Db } from './ledger.js';
import { saveVersion } from './rubric-versions.js';
import type { Tables } from './tables.js';

export interface RubricRecord {
  id: string;
  name: string | null;
  /** The approved version. */
  version: string;
  paths: string[];
  pendingId: string | null;
}

function rubricsWhere(
  db: Db,
  condition: (eb: ExpressionBuilder<Tables, 'rubrics'>) => Expression<SqlBool>,
): Promise<RubricRecord[]> {
  return db
    .selectFrom('rubrics')
    .select((eb) => [
      'id',
      'name',
      'version',
      sql<string[]>`ARRAY(SELECT path FROM rubric_paths WHERE rubric_id = rubrics.id ORDER BY path)`.as('paths'),
      eb
        .selectFrom('proposals')
        .select('proposals.id')
        .whereRef('rubricId', '=', 'rubrics.id')
        .where('state', '=', 'pending')
        .as('pendingId'),
    ])
    .where(condition)
    .execute();
}

/** `id` may be any text, as from a page's address. */
export async function rubricById(db: Db, id: string): Promise<RubricRecord | null> {
  return (await rubricsWhere(db, (eb) => eb(eb.cast('id', 'text'), '=', id)))[0] ?? null;
}

export async function rubricByPath(db: Db, path: string): Promise<RubricRecord | null> {
  const bound = db.selectFrom('rubricPaths').select('rubricId').where('path', '=', path);
  return (await rubricsWhere(db, (eb) => eb('id', '=', bound)))[0] ?? null;
}

export async function rubricByName(db: Db, name: string): Promise<RubricRecord | null> {
  return (await rubricsWhere(db, (eb) => eb('name', '=', name)))[0] ?? null;
}

export function allRubrics(db: Db): Promise<RubricRecord[]> {
  return rubricsWhere(db, (eb) => eb.lit(true));
}

/** Until the transaction ends, nobody else changes this rubric's standing. */
export async function lockRubric(db: Db, id: string): Promise<RubricRecord> {
  await db.selectFrom('rubrics').select('id').where('id', '=', id).forNoKeyUpdate().execute();
  const rubric = await rubricById(db, id);
  if (!rubric) throw new Error(`The ledger has no rubric ${id}.`);
  return rubric;
}

/** So that two first uses at once make one rubric. */
export async function lockRegistry(db: Db): Promise<void> {
  await db.selectNoFrom(sql`pg_advisory_xact_lock(hashtextextended('countersign rubrics', 0))`.as('lock')).execute();
}

export async function insertRubric(db: Db, rubric: Rubric): Promise<string> {
  await saveVersion(db, rubric);
  return (
    await db
      .insertInto('rubrics')
      .values({ name: rubric.name, version: rubric.version })
      .returning('id')
      .executeTakeFirstOrThrow()
  ).id;
}

export async function setApproved(db: Db, id: string, { version, name }: Rubric): Promise<void> {
  await db.updateTable('rubrics').set({ version, name }).where('id', '=', id).execute();
}

export async function bindPath(db: Db, path: string, rubricId: string): Promise<void> {
  await db.insertInto('rubricPaths').values({ path, rubricId }).execute();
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

const HAS_OWNERS = sql<boolean>`(SELECT json_array_length(rubric->'owners') > 0
  FROM rubrics JOIN rubric_versions USING (version) WHERE id = rubric_paths.rubric_id)`;

export async function savePlace(
  db: Db,
  path: string,
  { repositories, pathInRepository, rubricCommit }: RubricPlace,
): Promise<void> {
  await db
    .updateTable('rubricPaths')
    .set({ repositories, pathInRepository, rubricCommit: sql`coalesce(rubric_commit, ${rubricCommit})` })
    .where('path', '=', path)
    .execute();
}

/** The oldest rubric's first. */
export function placesAt(db: Db, pathInRepository: string): Promise<KnownPlace[]> {
  return db
    .selectFrom('rubricPaths')
    .select(['rubricId', 'repositories', 'pathInRepository', 'rubricCommit', HAS_OWNERS.as('hasOwners')])
    .where('pathInRepository', '=', pathInRepository)
    .$narrowType<{ repositories: string[] }>()
    .orderBy((eb) =>
      eb
        .selectFrom('proposals')
        .select(({ fn }) => fn.min('seq').as('first'))
        .whereRef('proposals.rubricId', '=', 'rubricPaths.rubricId'),
    )
    .execute();
}

/** Files that end so, and whose place has never been looked up. With them, owned ones that had no remote or no commit. */
export async function pathsToLookAt(db: Db, ending: string): Promise<string[]> {
  const paths = db.selectFrom('rubricPaths').select('path');
  const neverLookedUp = paths
    .where('repositories', 'is', null)
    .where(sql`right(path, length(${ending}) + 1)`, '=', `/${ending}`);
  const halfKnown = paths
    .where('pathInRepository', '=', ending)
    .where((eb) => eb(eb.fn('cardinality', ['repositories']), '=', 1).or('rubricCommit', 'is', null))
    .where(HAS_OWNERS);
  return (await neverLookedUp.union(halfKnown).execute()).map(({ path }) => path);
}

export async function pathInRepositoryOf(db: Db, path: string): Promise<string | null> {
  return (
    (await db.selectFrom('rubricPaths').select('pathInRepository').where('path', '=', path).executeTakeFirst())
      ?.pathInRepository ?? null
  );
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
  const isLoopsOwn = sql`EXISTS (SELECT FROM used WHERE rubric_path = f.path AND rubric_host = ${host})`;
  return db
    .with('used', (q) =>
      q
        .selectFrom('loops')
        .distinct()
        .select(['rubricId', 'rubricPath', 'rubricHost'])
        .where('open', '=', TRUE)
        .where('status', '<>', 'escalated')
        .where((eb) => eb('rubricPath', 'is not', null).or(sql`spec->'contract'->>'given'`, 'is', null)),
    )
    .selectFrom('rubricPaths as f')
    .innerJoin('rubrics as r', 'r.id', 'f.rubricId')
    .leftJoin('proposals as p', (join) => join.onRef('p.rubricId', '=', 'r.id').on('p.state', '=', sql.lit('pending')))
    .select(['f.path', sql<string>`concat(r.version, p.id)`.as('standingKey')])
    .select(sql<boolean>`${isLoopsOwn} OR coalesce(p.path = f.path AND p.host = ${host}, false)`.as('expected'))
    .where((eb) => eb('p.id', 'is not', null).or('r.id', 'in', eb.selectFrom('used').select('used.rubricId')))
    .execute();
}

/** Open loops that the rubric still governs. An escalated one is past it. */
export function governedLoops(db: Db, rubricId: string): Promise<{ id: string; reason: Reason | null }[]> {
  return db
    .selectFrom('loops')
    .select(['id', 'reason'])
    .where('rubricId', '=', rubricId)
    .where('open', '=', TRUE)
    .where('status', '<>', 'escalated')
    .orderBy('id')
    .execute();
}

export async function loopsJudgedUnder(db: Db, rubricId: string, version: string): Promise<string[]> {
  const judged = db.selectFrom('verdicts').select('loopId').where('version', '=', version);
  return idsOf(
    await db.selectFrom('loops').select('id').where('rubricId', '=', rubricId).where('id', 'in', judged).execute(),
  );
}
