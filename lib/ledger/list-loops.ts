import { type RawBuilder, type SelectQueryBuilder, sql } from 'kysely';
import type { Reason, Status } from '../../workflows/loop/status.js';
import type { LoopSummary } from '../views/loop.js';
import { anyOf, FALSE, idsOf, TRUE, type Db } from './ledger.js';
import { KNOWN_COST } from './spend.js';
import type { Tables } from './tables.js';

export interface LoopFilter {
  ids?: string[];
  status?: Status;
  /** Only loops that wait for a person. */
  needsPerson?: boolean;
  /** As that, without the steps that only wait for an earlier one. */
  isForPerson?: boolean;
  /** Only loops that run or wait. */
  isUnderWay?: boolean;
  /** Only the open loops of one rubric. */
  rubricId?: string;
  /** Only delivered commits, and none that a landing or a plan made for itself. */
  isLandable?: boolean;
  /** Of the loops on one pull request, only the latest, and any that is open or needs a person. */
  isByPullRequest?: boolean;
  /** As that, with one loop for a chain too, and none of a landing's own unless it needs a person or is an overridden repair. */
  isFolded?: boolean;
  /** Only the loops of these repositories. */
  sources?: string[];
  /** Words that must each be found in the id, the task or the repository. */
  search?: string;
  /** Those that need a person come first. Within that, and otherwise, the newest do. */
  inboxOrder?: boolean;
  limit?: number;
  offset?: number;
}

type Loops = SelectQueryBuilder<Tables, 'loops', object>;

const IS_FOR_PERSON = sql<boolean>`(needs_person AND reason IS DISTINCT FROM 'after')`;

const IS_SUPERSEDED = sql<boolean>`pr_url IS NOT NULL AND NOT open AND NOT needs_person AND NOT is_withheld AND EXISTS (
  SELECT FROM loops later WHERE later.pr_url = loops.pr_url AND later.created_at > loops.created_at AND NOT later.is_withheld
    AND (later.status <> 'cancelled' OR loops.status = 'cancelled'))`;

/** A continuation that was cancelled leaves the result before it to stand for the chain. */
const isDropped = (loop: string): RawBuilder<boolean> => {
  const one = sql.table(loop);
  return sql`(${one}.status = 'cancelled' AND ${one}.root IS NOT NULL AND ${one}.pr_url IS NULL AND EXISTS (
    SELECT FROM loops kin WHERE (kin.id = ${one}.root OR kin.root = ${one}.root) AND kin.commit IS NOT NULL))`;
};

/** Each kind is found by an index of its own. As one condition on every loop, it would slow the inbox's count. */
const FOLDED_AWAY = sql<{ id: string }>`
  SELECT id FROM loops WHERE ${IS_SUPERSEDED}
  UNION ALL SELECT id FROM loops WHERE NOT needs_person AND parent IS NOT NULL AND parent IN (SELECT id FROM landings)
    AND (repairs IS NULL OR status <> 'overridden')
  UNION ALL SELECT id FROM loops WHERE NOT needs_person AND ${isDropped('loops')}
  UNION ALL SELECT id FROM loops WHERE NOT needs_person AND NOT open
    AND id IN (SELECT continues FROM loops WHERE continues IS NOT NULL) AND EXISTS (
      SELECT FROM loops later WHERE later.root = coalesce(loops.root, loops.id) AND later.created_at > loops.created_at
        AND later.pr_url IS NULL AND NOT ${isDropped('later')})`;

function matching(db: Db, filter: LoopFilter): Loops {
  const { ids, status, needsPerson, rubricId, isLandable, isByPullRequest, isFolded, sources, search = '' } = filter;
  const patterns = search.match(/[^\s\0]+/g)?.map((word) => `%${word.replace(/[\\%_]/g, '\\$&')}%`);
  let loops: Loops = db.selectFrom('loops');
  if (ids) loops = loops.where('id', '=', anyOf(ids));
  if (status) loops = loops.where('status', '=', status);
  if (needsPerson) loops = loops.where('needsPerson', '=', TRUE);
  if (filter.isForPerson) loops = loops.where(IS_FOR_PERSON);
  if (filter.isUnderWay) loops = loops.where('open', '=', TRUE).where('status', 'in', ['running', 'waiting']);
  if (rubricId) loops = loops.where('rubricId', '=', rubricId).where('open', '=', TRUE);
  if (isLandable) loops = loops.where('commit', 'is not', null).where('repairs', 'is', null);
  if (isByPullRequest) loops = loops.where((eb) => eb.not(eb.parens(IS_SUPERSEDED)));
  // Whoever searches for a loop by its id finds it all the same.
  const sought = search.replace(/[\s\0]/g, '');
  if (isFolded)
    loops = loops.where(
      sql<boolean>`NOT EXISTS (SELECT FROM (${FOLDED_AWAY}) away WHERE away.id = loops.id AND away.id <> ${sought})`,
    );
  if (sources) loops = loops.where('source', '=', anyOf(sources));
  // A repair lands in the place of its loop, so its id finds that loop.
  const repairs = isLandable
    ? sql`(SELECT string_agg(repair.id, ' ') FROM loops repair WHERE repair.repairs = loops.id)`
    : sql`NULL`;
  if (patterns)
    loops = loops.where(sql`concat_ws(' ', id, title, task, source, ${repairs})`, 'ilike', sql`all(${patterns})`);
  return loops;
}

/** `landed` is null, since only git can tell. */
export async function listLoops(db: Db, filter: LoopFilter): Promise<LoopSummary[]> {
  const order = filter.inboxOrder ? sql`needs_person DESC, created_at DESC, id` : sql`created_at DESC, id`;
  // The page is cut first, so that costs are added up for its loops alone.
  const page = matching(db, filter)
    .selectAll()
    .orderBy(order)
    .limit(filter.limit ?? null)
    .offset(filter.offset ?? 0);
  const rows = await db
    .selectFrom(page.as('page'))
    .select(['id', 'title', 'status', 'reason', 'open', 'detail', 'round', 'maxRounds', 'source', 'resultRound'])
    .select(['branch', 'commit', 'continues', 'createdAt', 'updatedAt', 'parent', 'waitsOn', 'awaitsStart'])
    .select(['step', 'stepRound', 'stepSince', 'stepAction', 'waitingFor', 'waitingSince'])
    .select(['prUrl as pr', 'prProblem', sql<boolean>`(spec->'contract'->>'hasWriter')::boolean`.as('hasWriter')])
    .select((eb) => [
      eb
        .selectFrom('loops')
        .select('loops.id')
        .whereRef('loops.continues', '=', 'page.id')
        .orderBy('loops.createdAt', 'desc')
        .limit(1)
        .as('continuedBy'),
      eb.selectFrom('calls').select(KNOWN_COST.as('usd')).whereRef('loopId', '=', 'page.id').as('costUsd'),
    ])
    .orderBy(order)
    .execute();

  return rows.map((row) => {
    const { step, stepRound, stepSince, stepAction, waitingSince, parent, waitsOn, awaitsStart, ...loop } = row;
    const ofStep = step === null ? 'worker' : row.waitingFor;
    const beforeStart = waitsOn?.length ? 'after' : awaitsStart && parent === null ? 'start' : null;
    const delay = row.status === 'running' ? (beforeStart ?? ofStep) : null;
    const isAtStep = step !== null && stepSince !== null && delay !== 'worker';
    return {
      ...loop,
      landed: null,
      step: isAtStep ? { name: step, round: stepRound ?? 0, since: stepSince.toISOString(), action: stepAction } : null,
      waitingFor: delay && { what: delay, since: ((step && waitingSince) ?? row.updatedAt).toISOString() },
      createdAt: row.createdAt.toISOString(),
      updatedAt: row.updatedAt.toISOString(),
    };
  });
}

export function countLoops(
  db: Db,
  filter: LoopFilter,
): Promise<{ status: Status; isForPerson: boolean; count: number }[]> {
  return matching(db, filter)
    .select(['status', IS_FOR_PERSON.as('isForPerson'), sql<number>`count(*)::int`.as('count')])
    .groupBy(['status', IS_FOR_PERSON])
    .execute();
}

export async function idsAtRest(db: Db, ids: string[]): Promise<string[]> {
  return idsOf(
    await matching(db, { ids })
      .select('id')
      .where((eb) => eb('open', '=', FALSE).or(eb('needsPerson', '=', TRUE).and('status', '<>', 'running')))
      .execute(),
  );
}

/** Those of these loops that were prepared for a caller to start. */
export async function idsAwaitingStart(db: Db, ids: string[]): Promise<string[]> {
  return idsOf(
    await matching(db, { ids })
      .select('id')
      .where('open', '=', TRUE)
      .where('awaitsStart', '=', TRUE)
      .where('parent', 'is', null)
      .execute(),
  );
}

export interface WatchedLoop {
  id: string;
  reason: Reason | null;
  /** Since its last step, status or undecided act. */
  quietMs: number;
  cancelRequested: boolean;
}

/** A loop is parked while it waits for a person, and none has acted. */
export function loopsToWatch(db: Db, { parked }: { parked: boolean }): Promise<WatchedLoop[]> {
  const undecided = db
    .selectFrom('acts')
    .select(({ fn }) => ['loopId', fn.max('createdAt').as('actedAt')])
    .where('accepted', 'is', null)
    .groupBy('loopId');
  return db
    .selectFrom('loops')
    .leftJoin(undecided.as('undecided'), 'loopId', 'id')
    .select(['id', 'reason', 'cancelRequested'])
    .select(sql<number>`(extract(epoch FROM now() - greatest(updated_at, acted_at)) * 1000)::float`.as('quietMs'))
    .where('open', '=', TRUE)
    .where('waitsOn', 'is', null)
    .where('awaitsStart', '=', FALSE)
    .where(
      sql`(needs_person AND reason IS DISTINCT FROM 'broken' AND acted_at IS NULL AND NOT cancel_requested)`,
      '=',
      parked,
    )
    .execute();
}
