import { type Db, json } from './ledger.js';

export interface CallRow {
  /** Chosen by the caller, so that a repeated or corrected write adds no second row. */
  id: string;
  round: number;
  role: string;
  model: string;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  costUsd: number | null;
}

export async function addCall(db: Db, loopId: string, call: CallRow): Promise<void> {
  const sql = `INSERT INTO calls VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO UPDATE SET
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

/** What the loop is known to have spent, and until when its account is under a limit. */
export async function purseOf(
  db: Db,
  loopId: string,
  account: string | null,
): Promise<{ spentUsd: number; limitedUntil: Date | null }> {
  const [row] = await db.query<{ spentUsd: number; limitedUntil: Date | null }>(
    `SELECT (SELECT coalesce(sum(cost_usd), 0)::float FROM calls WHERE loop_id = $1) AS "spentUsd",
            (SELECT until FROM limits WHERE account = $2 AND until > now()) AS "limitedUntil"`,
    [loopId, account],
  );
  return row ?? { spentUsd: 0, limitedUntil: null };
}

export async function costByRound(db: Db, loopId: string): Promise<Map<number, number | null>> {
  const rows = await db.query<{ round: number; cost: number | null }>(
    `SELECT round, CASE WHEN count(*) = count(cost_usd) THEN sum(cost_usd)::float END AS cost
     FROM calls WHERE loop_id = $1 GROUP BY round`,
    [loopId],
  );
  return new Map(rows.map(({ round, cost }) => [round, cost]));
}

/**
 * Records a limit for every loop on the account, and resolves to its end. With no reset time the wait doubles from
 * 1 s to 15 minutes; calls that were in flight together count as one strike.
 */
export async function hitLimit(db: Db, account: string, resetAtMs: number | null): Promise<number> {
  const [row] = await db.query<{ until: Date }>(
    `INSERT INTO limits AS l VALUES ($1, greatest($2, now() + interval '1 s'), 1)
     ON CONFLICT (account) DO UPDATE SET
       strikes = CASE WHEN l.until > now() THEN l.strikes WHEN l.until < now() - interval '1 hour' THEN 1 ELSE l.strikes + 1 END,
       until = CASE WHEN l.until > now() THEN greatest(l.until, $2)
                    WHEN $2 > now() OR l.until < now() - interval '1 hour' THEN excluded.until
                    ELSE now() + least(2 ^ least(l.strikes, 10), 900) * interval '1 s' END
     RETURNING until`,
    [account, resetAtMs === null ? null : new Date(resetAtMs)],
  );
  return row?.until.getTime() ?? Date.now();
}

/** After a call has gone through. A limit that another call has met since then stays. */
export async function forgetLapsedLimit(db: Db, account: string): Promise<void> {
  await db.query('DELETE FROM limits WHERE account = $1 AND until <= now()', [account]);
}

/** For a person's `retry`: the account that the loop last found under a limit is tried again at once. */
export async function liftLimit(db: Db, loopId: string): Promise<void> {
  await db.query('DELETE FROM limits WHERE account = (SELECT limited_account FROM loops WHERE id = $1)', [loopId]);
}

export async function noteLimited(db: Db, loopId: string, account: string): Promise<void> {
  await db.query('UPDATE loops SET limited_account = $2 WHERE id = $1', [loopId, account]);
}

export async function addTurn(db: Db, loopId: string, conversation: string, n: number, entry: unknown): Promise<void> {
  await db.query('INSERT INTO turns VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING', [
    loopId,
    conversation,
    n,
    json(entry),
  ]);
}

export async function turnsOf(db: Db, loopId: string, conversation: string): Promise<unknown[]> {
  const sql = 'SELECT entry FROM turns WHERE loop_id = $1 AND conversation = $2 ORDER BY n';
  return (await db.query<{ entry: unknown }>(sql, [loopId, conversation])).map(({ entry }) => entry);
}
