import { type OperationNodeSource, sql } from 'kysely';
import type { Call } from '../agents/registry.js';
import type { SpendRow } from '../views/loop.js';
import { type Lease, leaseHolder } from './lease.js';
import { type Db, FALSE, NOW } from './ledger.js';

// What calls have cost, and the providers' limits that they have met.

export interface CallRow extends Call {
  /** Chosen by the caller, so that a repeated or corrected write adds no second row. */
  id: string;
  round: number;
  role: string;
}

const SPENT = sql<number>`coalesce(sum(cost_usd), 0)::float`;
/** Of a group of calls. Null when the cost of any is not known. */
export const KNOWN_COST = sql<number | null>`CASE WHEN count(*) = count(cost_usd) THEN ${SPENT} END`;

export function callUpsert(db: Db, loopId: string, call: CallRow): OperationNodeSource {
  const { id, round, role, model, inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, costUsd } = call;
  const usage = { model, inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, costUsd };
  return db
    .insertInto('calls')
    .values({ id, loopId, round, role, ...usage })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(usage));
}

/** What the loop is known to have spent. */
export async function spentUsdOf(db: Db, loopId: string): Promise<number> {
  return (await db.selectFrom('calls').select(SPENT.as('usd')).where('loopId', '=', loopId).executeTakeFirstOrThrow())
    .usd;
}

export type Tokens = Omit<Call, 'model' | 'costUsd'>;

/** The dollars of the calls that have a price, and the tokens of those that have none. */
export interface Spend {
  usd: number;
  unpriced: Tokens;
}

const TOKEN_KINDS = ['inputTokens', 'outputTokens', 'cacheReadTokens', 'cacheWriteTokens'] as const;
const UNPRICED = TOKEN_KINDS.map(
  (kind) => sql`${sql.lit(kind)}, coalesce(sum(${sql.ref(kind)}) FILTER (WHERE cost_usd IS NULL), 0)`,
);
const SPEND = sql<Spend>`json_build_object('usd', ${SPENT}, 'unpriced', json_build_object(${sql.join(UNPRICED)}))`;

export async function spendOfBatch(db: Db, batch: string): Promise<Spend> {
  const calls = db.selectFrom('calls').innerJoin('loops', 'loops.id', 'loopId').where('batch', '=', batch);
  return (await calls.select(SPEND.as('spend')).executeTakeFirstOrThrow()).spend;
}

interface BeforeCall {
  spend: Spend;
  /** When the account's last limit ends, or ended. Null where a call has gone through since. */
  limitEndsAt: Date | null;
  now: Date;
}

/** What decides whether an attempt may begin another paid call. Undefined where it is superseded or cancelled. */
export function beforeCall(db: Db, lease: Lease, account: string): Promise<BeforeCall | undefined> {
  return leaseHolder(db, lease)
    .clearSelect()
    .select([
      sql<Spend>`(SELECT ${SPEND} FROM calls WHERE loop_id = loops.id)`.as('spend'),
      sql<Date | null>`(SELECT until FROM limits WHERE account = ${account})`.as('limitEndsAt'),
      NOW.as('now'),
    ])
    .where('cancelRequested', '=', FALSE)
    .executeTakeFirst();
}

/** Null where the cost of any of its calls is not known. */
export async function knownCostOfBatch(db: Db, batch: string): Promise<number | null> {
  const calls = db.selectFrom('calls').innerJoin('loops', 'loops.id', 'loopId').where('batch', '=', batch);
  return (await calls.select(KNOWN_COST.as('usd')).executeTakeFirstOrThrow()).usd;
}

/** Whether a provider has ever answered this loop. */
export async function hasCalled(db: Db, loopId: string): Promise<boolean> {
  const call = await db
    .selectFrom('calls')
    .select('id')
    .where('loopId', '=', loopId)
    .where(sql`input_tokens + output_tokens`, '>', 0)
    .limit(1)
    .executeTakeFirst();
  return call !== undefined;
}

export async function costByRound(db: Db, loopId: string): Promise<Map<number, number | null>> {
  const rows = await db
    .selectFrom('calls')
    .select(['round', KNOWN_COST.as('cost')])
    .where('loopId', '=', loopId)
    .groupBy('round')
    .execute();
  return new Map(rows.map(({ round, cost }) => [round, cost]));
}

/** `dayStarts` are the moments at which the days begin, oldest first. */
export function spendByDay(db: Db, dayStarts: Date[]): Promise<SpendRow[]> {
  return db
    .selectFrom('calls')
    .innerJoin('loops', 'loops.id', 'loopId')
    .select([
      sql<number>`width_bucket(calls.created_at, ${dayStarts}::timestamptz[]) - 1`.as('day'),
      'role',
      'model',
      'source',
    ])
    .select([SPENT.as('usd'), sql<number>`(count(*) - count(cost_usd))::int`.as('unpricedCalls')])
    .where('calls.createdAt', '>=', dayStarts[0] ?? NOW)
    .groupBy(['day', 'role', 'model', 'source'])
    .orderBy(sql`day, role, model, source`)
    .execute();
}

/** When the limit that a loop last met ends, or null. */
export async function limitOfLoop(db: Db, loopId: string): Promise<Date | null> {
  return (
    (
      await db
        .selectFrom('limits')
        .innerJoin('loops', 'limitedAccount', 'account')
        .select('until')
        .where('id', '=', loopId)
        .executeTakeFirst()
    )?.until ?? null
  );
}

/**
 * Records a limit for every loop on the account, and resolves to its end. With no reset time the wait doubles from
 * 1 s to 15 minutes; calls that were in flight together count as one strike.
 */
export async function hitLimit(db: Db, account: string, resetAtMs: number | null): Promise<number> {
  const reset = sql<Date>`${resetAtMs === null ? null : new Date(resetAtMs)}::timestamptz`;
  const stillHolds = sql`limits.until > now()`;
  const wasLongAgo = sql`limits.until < now() - interval '1 hour'`;
  const { until } = await db
    .insertInto('limits')
    .values({ account, until: sql`greatest(${reset}, now() + interval '1 s')`, strikes: 1 })
    .onConflict((conflict) =>
      conflict.column('account').doUpdateSet({
        strikes: sql`CASE WHEN ${stillHolds} THEN limits.strikes WHEN ${wasLongAgo} THEN 1 ELSE limits.strikes + 1 END`,
        until: sql`CASE WHEN ${stillHolds} THEN greatest(limits.until, ${reset})
                        WHEN ${reset} > now() OR ${wasLongAgo} THEN excluded.until
                        ELSE now() + least(2 ^ least(limits.strikes, 10), 900) * interval '1 s' END`,
      }),
    )
    .returning('until')
    .executeTakeFirstOrThrow();
  return until.getTime();
}

/** After a call has gone through. A limit that another call has met since then stays. */
export async function forgetLapsedLimit(db: Db, account: string): Promise<void> {
  await db.deleteFrom('limits').where('account', '=', account).where('until', '<=', NOW).execute();
}

/** For a person's `retry`: the account that the loop last found under a limit is tried again at once. */
export async function liftLimit(db: Db, loopId: string): Promise<void> {
  await db
    .deleteFrom('limits')
    .where('account', '=', db.selectFrom('loops').select('limitedAccount').where('id', '=', loopId))
    .execute();
}
