import type { Call } from '../types/call.js';
import type { SpendRow } from '../views/spend.js';
import type { Db } from './ledger.js';

export interface CallRow extends Call {
  /** Chosen by the caller, so that a repeated or corrected write adds no second row. */
  id: string;
  round: number;
  role: string;
}

export async function addCall(db: Db, loopId: string, call: CallRow): Promise<void> {
  const sql = `INSERT INTO calls (id, loop_id, round, role, model, input_tokens, output_tokens, cache_read_tokens,
                       cache_write_tokens, cost_usd)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO UPDATE SET
    (model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd) = ($5, $6, $7, $8, $9, $10)`;
  await db.query(sql, [
    call.id,
    loopId,
    call.round,
    call.role,
    call.model,
    call.inputTokens,
    call.outputTokens,
    call.cacheReadTokens,
    call.cacheWriteTokens,
    call.costUsd,
  ]);
}

/** What the loop is known to have spent. */
export async function spentUsdOf(db: Db, loopId: string): Promise<number> {
  const sql = 'SELECT coalesce(sum(cost_usd), 0)::float AS usd FROM calls WHERE loop_id = $1';
  return (await db.query<{ usd: number }>(sql, [loopId]))[0]?.usd ?? 0;
}

export type Tokens = Omit<Call, 'model' | 'costUsd'>;

/** The dollars of the calls that have a price, and the tokens of those that have none: of one loop, or of a batch. */
export async function spendOf(db: Db, column: 'id' | 'batch', id: string): Promise<{ usd: number; unpriced: Tokens }> {
  const unpricedSum = (tokens: string): string => `coalesce(sum(${tokens}) FILTER (WHERE cost_usd IS NULL), 0)::float`;
  const sql = `SELECT coalesce(sum(cost_usd), 0)::float AS usd, ${unpricedSum('input_tokens')} AS "inputTokens",
                      ${unpricedSum('output_tokens')} AS "outputTokens",
                      ${unpricedSum('cache_read_tokens')} AS "cacheReadTokens",
                      ${unpricedSum('cache_write_tokens')} AS "cacheWriteTokens"
               FROM calls JOIN loops l ON l.id = loop_id WHERE l.${column} = $1`;
  const [row] = await db.query<Tokens & { usd: number }>(sql, [id]);
  if (!row) throw new Error('A sum gave no row.');
  const { usd, ...unpriced } = row;
  return { usd, unpriced };
}

/** Whether a provider has ever answered this loop. */
export async function hasCalled(db: Db, loopId: string): Promise<boolean> {
  const sql = 'SELECT FROM calls WHERE loop_id = $1 AND input_tokens + output_tokens > 0 LIMIT 1';
  return (await db.query(sql, [loopId])).length > 0;
}

export async function costByRound(db: Db, loopId: string): Promise<Map<number, number | null>> {
  const rows = await db.query<{ round: number; cost: number | null }>(
    `SELECT round, CASE WHEN count(*) = count(cost_usd) THEN sum(cost_usd)::float END AS cost
     FROM calls WHERE loop_id = $1 GROUP BY round`,
    [loopId],
  );
  return new Map(rows.map(({ round, cost }) => [round, cost]));
}

/** `dayStarts` are the moments at which the days begin, oldest first. */
export function spendByDay(db: Db, dayStarts: Date[]): Promise<SpendRow[]> {
  const sql = `SELECT width_bucket(c.created_at, $1::timestamptz[]) - 1 AS day, role, model, source,
                      coalesce(sum(cost_usd), 0)::float AS usd, (count(*) - count(cost_usd))::int AS "unpricedCalls"
               FROM calls c JOIN loops l ON l.id = loop_id WHERE c.created_at >= $2 GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`;
  return db.query<SpendRow>(sql, [dayStarts, dayStarts[0]]);
}
