import type { Db } from './ledger.js';

/** Until when an account is under a provider's limit, or null. */
export async function limitedUntil(db: Db, account: string): Promise<Date | null> {
  const sql = 'SELECT until FROM limits WHERE account = $1 AND until > now()';
  return (await db.query<{ until: Date }>(sql, [account]))[0]?.until ?? null;
}

/**
 * Records a limit for every loop on the account, and resolves to its end. With no reset time the wait doubles from
 * 1 s to 15 minutes; calls that were in flight together count as one strike.
 */
export async function hitLimit(db: Db, account: string, resetAtMs: number | null): Promise<number> {
  const [row] = await db.query<{ until: Date }>(
    `INSERT INTO limits AS l (account, until, strikes) VALUES ($1, greatest($2, now() + interval '1 s'), 1)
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
