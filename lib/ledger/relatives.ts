import { type Expression, type ExpressionBuilder, type RawBuilder, sql, type SqlBool } from 'kysely';
import { isDelivered } from '../../workflows/loop/status.js';
import { groupedBy } from '../common/lists.js';
import { replacedBy } from '../spec/contract.js';
import { anyOf, idsOf, TRUE, type Db } from './ledger.js';
import { findLoop, loopOf, loopsOf, type LoopRecord, type NewLoop } from './loops.js';
import type { Tables } from './tables.js';

// How loops hang together: one continues another, starts from its draft, repairs it, or comes after it in a plan.

const CONTINUES = sql<string | null>`continues`;
const CAME_FROM = sql<string | null>`coalesce(continues, spec->'contract'->'given'->>'loop')`;

/** The ids of the loops that this one continues, oldest first, and its own last. */
export async function chainOf(db: Db, loopId: string): Promise<string[]> {
  return (await db.selectNoFrom(chainIds(loopId).as('ids')).executeTakeFirstOrThrow()).ids;
}

/** As `chainOf`, with any loop that one of them only took its first draft from. */
export async function ancestryOf(db: Db, loopId: string): Promise<string[]> {
  return (await db.selectNoFrom(ancestryIds(loopId).as('ids')).executeTakeFirstOrThrow()).ids;
}

// The same, as arrays within another query.

export const chainIds = (loopId: string): RawBuilder<string[]> => lineOf(loopId, CONTINUES);
export const ancestryIds = (loopId: string): RawBuilder<string[]> => lineOf(loopId, CAME_FROM);

function lineOf(loopId: string, before: typeof CONTINUES): RawBuilder<string[]> {
  return sql`ARRAY(
    WITH RECURSIVE line(id, before, age) AS (
      SELECT id, ${before}, 0 FROM loops WHERE id = ${loopId}
      UNION ALL SELECT loops.id, ${before}, age + 1 FROM loops JOIN line ON line.before = loops.id)
    SELECT id FROM line ORDER BY age DESC)`;
}

/** The latest loop that continues this one, or null. */
export async function continuationOf(db: Db, loopId: string): Promise<string | null> {
  return (await idsWhere(db, (eb) => eb('continues', '=', loopId))).at(-1) ?? null;
}

/**
 * A loop, other than `except`, that continues this one and is still at work or waits. Work for a pull request and work
 * that is withheld from it are no rivals.
 */
export async function openContinuationOf(db: Db, loopId: string, except: string): Promise<string | null> {
  const isWithheld = (await findLoop(db, except))?.isWithheld ?? false;
  const ids = await idsWhere(db, (eb) =>
    eb.and({ continues: loopId, isWithheld }).and('open', '=', TRUE).and('status', '<>', 'escalated'),
  );
  return ids.find((id) => id !== except) ?? null;
}

/** Those of these loops that another continues. */
export async function continuedAmong(db: Db, ids: string[]): Promise<Set<string | null>> {
  const later = await db.selectFrom('loops').select('continues').where('continues', '=', anyOf(ids)).execute();
  return new Set(later.map(({ continues }) => continues));
}

/** All loops that continue this one, at any remove. */
export async function continuationsOf(db: Db, loopId: string): Promise<string[]> {
  const later = db.withRecursive('later(id)', (q) =>
    q
      .selectFrom('loops')
      .select('id')
      .where('continues', '=', loopId)
      .unionAll(q.selectFrom('loops').innerJoin('later', 'later.id', 'continues').select('loops.id')),
  );
  return idsOf(await later.selectFrom('later').select('id').execute());
}

/** The latest of those that has delivered a result. */
export async function deliveredFollowUpOf(db: Db, loopId: string): Promise<LoopRecord | undefined> {
  const later = await continuationsOf(db, loopId);
  return (await loopsWhere(db, (eb) => eb('id', '=', anyOf(later)))).findLast(isDelivered);
}

/** The loop itself or, where it was continued, the latest of its chain. */
export async function latestOf(db: Db, loopId: string): Promise<LoopRecord> {
  return loopOf(db, (await idsWhere(db, (eb) => eb('root', '=', loopId))).at(-1) ?? loopId);
}

/** The judged loops on a loop's base that share an ancestor with it, by `continue` or by `--from`. It is one of them. */
export async function relativesOf(db: Db, loopId: string): Promise<string[]> {
  const ancestors = await ancestryOf(db, loopId);
  const baseKey = db.selectFrom('loops').select('baseKey').where('id', '=', loopId);
  const family = db
    .withRecursive('peers', (q) =>
      q
        .selectFrom('loops')
        .select(['id', CAME_FROM.as('before')])
        .where('baseKey', '=', baseKey),
    )
    .withRecursive('family(id)', (q) =>
      q
        .selectFrom('loops')
        .select('id')
        .where('id', '=', anyOf(ancestors))
        .union(q.selectFrom('peers').innerJoin('family', 'family.id', 'before').select('peers.id')),
    );
  return idsOf(
    await family
      .selectFrom('family')
      .select('id')
      .where('id', 'in', db.selectFrom('verdicts').select('loopId'))
      .execute(),
  );
}

/** The open loops of a landing or a plan. */
export function openChildrenOf(db: Db, parent: string): Promise<LoopRecord[]> {
  return loopsWhere(db, (eb) => eb('parent', '=', parent).and('open', '=', TRUE));
}

/** By the id of each of these loops that has any: the delivered repairs of its result, newest first. */
export async function repairsOf(db: Db, ids: string[]): Promise<Map<string, LoopRecord[]>> {
  const repairs = (await loopsWhere(db, (eb) => eb('repairs', '=', anyOf(ids)))).filter(isDelivered).toReversed();
  return groupedBy(repairs, ({ spec }) => replacedBy(spec.contract)?.loop ?? '');
}

/** The repairs of a loop's result that are at work or wait for a person, newest first. */
export async function openRepairsOf(db: Db, loopId: string): Promise<LoopRecord[]> {
  return (await loopsWhere(db, (eb) => eb('repairs', '=', loopId).and('open', '=', TRUE))).toReversed();
}

/**
 * The loops whose results a new loop's base holds, and which have to land with it: those of the step that it starts
 * from, or whose base it has, or the one on whose branch it starts.
 */
export async function foundationOf(
  db: Db,
  loop: Pick<NewLoop, 'spec' | 'source' | 'baseKey'>,
): Promise<string[] | undefined> {
  const { spec, source, baseKey } = loop;
  if (spec.source.kind !== 'repo') return undefined;
  if (spec.contract.given?.loop) return (await loopOf(db, spec.contract.given.loop)).spec.builtOn;
  const { commit } = spec.source;
  if (spec.target === undefined) {
    const steps = await loopsWhere(db, (eb) =>
      eb('baseKey', '=', baseKey)
        .and('parent', 'is not', null)
        .and('comesAfter', 'is not', null)
        .and('waitsOn', 'is', null),
    );
    return steps.find((step) => step.spec.builtOn)?.spec.builtOn;
  }
  const [owner] = await loopsWhere(db, (eb) => eb.and({ source, branch: spec.target, commit }));
  return owner && [...(owner.spec.builtOn ?? []), owner.id];
}

/** Whether `after` ties this loop, or the first of its chain, to another. */
export async function isStepOfPlan(db: Db, loopId: string): Promise<boolean> {
  const tied = await db
    .selectFrom('loops as own')
    .innerJoin('loops as step', (join) => join.on('step.id', '=', sql`coalesce(own.root, own.id)`))
    .select('step.id')
    .where('own.id', '=', loopId)
    .where(sql<boolean>`(step.comes_after <> '{}' OR EXISTS (SELECT FROM loops WHERE comes_after @> ARRAY[step.id]))`)
    .executeTakeFirst();
  return tied !== undefined;
}

interface Step {
  id: string;
  after: string[];
  /** The last loop that continues it, or else itself. */
  latest: string;
}

/** Every loop that `after` ties to this one, itself included. Empty where there is no other. */
export async function stepsAround(db: Db, loopId: string): Promise<Step[]> {
  if (!(await isStepOfPlan(db, loopId))) return [];
  // A recursive query would read a step that comes after thousands of others once for each of them.
  const all = await db.selectFrom('loops').select(['id', 'comesAfter']).where('comesAfter', 'is not', null).execute();
  const after = new Map(all.map(({ id, comesAfter }) => [id, comesAfter ?? []]));
  const ties = [...after].flatMap(([step, earlier]) => earlier.map((one) => ({ step, one })));
  const later = groupedBy(ties, ({ one }) => one);
  const { root } = await db.selectFrom('loops').select('root').where('id', '=', loopId).executeTakeFirstOrThrow();
  const tied = new Set([root ?? loopId]);
  // A set is iterated as it grows.
  for (const id of tied) {
    for (const one of after.get(id) ?? []) tied.add(one);
    for (const { step } of later.get(id) ?? []) tied.add(step);
  }
  const continuing = db
    .selectFrom('loops')
    .select(['root', 'id'])
    .where('root', '=', anyOf([...tied]));
  const latest = new Map((await continuing.orderBy('createdAt').execute()).map((one) => [one.root, one.id]));
  const ids = await idsWhere(db, (eb) => eb('id', '=', anyOf([...tied])));
  return ids.map((id) => ({ id, after: after.get(id) ?? [], latest: latest.get(id) ?? id }));
}

type Condition = (eb: ExpressionBuilder<Tables, 'loops'>) => Expression<SqlBool>;

/** Oldest first. */
async function idsWhere(db: Db, condition: Condition): Promise<string[]> {
  return idsOf(await db.selectFrom('loops').select('id').where(condition).orderBy('createdAt').orderBy('id').execute());
}

async function loopsWhere(db: Db, condition: Condition): Promise<LoopRecord[]> {
  return loopsOf(db, await idsWhere(db, condition));
}
