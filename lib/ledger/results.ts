import { type Expression, type ExpressionBuilder, sql, type SqlBool } from 'kysely';
import type { Status } from '../../workflows/loop/status.js';
import { groupedBy } from '../common/lists.js';
import type { Aimed } from '../shipping/merging/landed.js';
import { anyOf, type Db, idsOf, TRUE } from './ledger.js';
import type { Tables } from './tables.js';

// The commits that loops have delivered, and all that decides whether they should land.

export interface Delivered extends Aimed {
  title: string;
  status: Status;
  /** The repository, as it is shown. */
  source: string;
  /** Null for a review, whose commit is somebody else's. */
  branch: string | null;
  builtOn: string[];
  /** The first loop of its chain, and the commit that it went on from, if any. */
  root: string;
  onTopOf: string | null;
  /** The loop whose result it stands in for. */
  repairs: string | null;
  /** Whether it has a pull request or is meant to, alone or with its landing. */
  isForPullRequest: boolean;
  updatedAt: Date;
}

type Condition = (eb: ExpressionBuilder<Tables, 'loops'>) => Expression<SqlBool>;

/** Oldest first. */
async function resultsWhere(db: Db, condition: Condition): Promise<Delivered[]> {
  const rows = await db
    .selectFrom('loops')
    .select(['id', 'title', 'status', 'source', 'branch', 'commit', 'repairs', 'updatedAt', 'prUrl'])
    .select([
      sql<Aimed['repository'] & { commit: string }>`spec->'source'`.as('place'),
      sql<string | null>`spec->>'target'`.as('target'),
      sql<string>`coalesce(root, id)`.as('root'),
      sql<string | null>`spec->'contract'->'given'->>'onTopOf'`.as('onTopOf'),
      sql<string[] | null>`spec->'builtOn'`.as('builtOn'),
      sql<boolean | null>`spec->'pr'`.as('pr'),
    ])
    .where('commit', 'is not', null)
    .$narrowType<{ commit: string }>()
    .where(condition)
    .orderBy('createdAt')
    .orderBy('id')
    .execute();
  if (rows.length === 0) return [];
  const entries = await db
    .selectFrom('landingEntries')
    .innerJoin('landings', 'landings.id', 'landingId')
    .select(['loopId', 'judgedBy', 'commit', sql<boolean>`pull_request IS NOT NULL`.as('hasPullRequest')])
    .where('state', '=', 'landed')
    .where('loopId', '=', anyOf(rows.map(({ id, repairs }) => repairs ?? id)))
    .execute();
  const taken = groupedBy(entries, ({ judgedBy, loopId }) => judgedBy ?? loopId);
  const proposed = new Set(entries.filter(({ hasPullRequest }) => hasPullRequest).map(({ loopId }) => loopId));
  return rows.map(({ place: { location, host, commit: base }, builtOn, pr, prUrl, ...row }) => ({
    ...row,
    repository: { location, host },
    base,
    builtOn: builtOn ?? [],
    landedAs: (taken.get(row.id) ?? []).flatMap(({ commit }) => commit ?? []),
    isForPullRequest: prUrl !== null || pr === true || proposed.has(row.id),
  }));
}

/** Those of these loops, or of these repositories, or else all. */
export function resultsOf(db: Db, { ids, sources }: { ids?: string[]; sources?: string[] } = {}): Promise<Delivered[]> {
  return resultsWhere(db, (eb) =>
    eb.and([...(ids ? [eb('id', '=', anyOf(ids))] : []), ...(sources ? [eb('source', '=', anyOf(sources))] : [])]),
  );
}

/** The results that these build on, those that continue either, and the repairs of them all. */
export async function resultsAround(db: Db, results: Delivered[]): Promise<Delivered[]> {
  const below = await resultsOf(db, { ids: [...new Set(results.flatMap(({ builtOn }) => builtOn))] });
  const later = await resultsWhere(db, (eb) => eb('root', '=', anyOf([...results, ...below].map(({ root }) => root))));
  const repairs = await resultsWhere(db, (eb) => eb('repairs', '=', anyOf(idsOf([...results, ...below, ...later]))));
  return [...below, ...later, ...repairs];
}

/** Every repository and document that a loop has worked on. */
export async function allSources(db: Db): Promise<string[]> {
  return (await db.selectFrom('loops').distinct().select('source').execute()).map(({ source }) => source);
}

/** By the id of each loop that has been continued: the latest loop that goes on from it, and has a result or may get one. */
export async function successorsIn(db: Db): Promise<Map<string, string>> {
  const links = await db
    .selectFrom('loops')
    .select(['id', 'continues', 'open', 'commit'])
    .where('continues', 'is not', null)
    .$narrowType<{ continues: string }>()
    .orderBy('createdAt', 'desc')
    .execute();
  const successors = new Map<string, string>();
  for (const { id, continues, open, commit } of links) {
    const latest = successors.get(id) ?? (open || commit ? id : null);
    if (latest && !successors.has(continues)) successors.set(continues, latest);
  }
  return successors;
}

/** By the id of the repaired loop: a repair that needs a person. */
export async function waitingRepairsOf(db: Db): Promise<Map<string | null, string>> {
  const repairs = db.selectFrom('loops').select(['id', 'repairs']).where('repairs', 'is not', null);
  return new Map((await repairs.where('needsPerson', '=', TRUE).execute()).map((one) => [one.repairs, one.id]));
}
