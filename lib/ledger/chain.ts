import type { Db } from './ledger.js';

/** The ids of the loops that this one continues, oldest first, and its own last. */
export async function chainOf(db: Db, loopId: string): Promise<string[]> {
  const rows = await db.query<{ id: string }>(
    `WITH RECURSIVE chain AS (
       SELECT id, continues, 0 AS age FROM loops WHERE id = $1
       UNION ALL SELECT l.id, l.continues, age + 1 FROM loops l JOIN chain c ON l.id = c.continues)
     SELECT id FROM chain ORDER BY age DESC`,
    [loopId],
  );
  return rows.map(({ id }) => id);
}

/** The latest loop that continues this one, or null. */
export async function continuationOf(db: Db, loopId: string): Promise<string | null> {
  const sql = 'SELECT id FROM loops WHERE continues = $1 ORDER BY created_at DESC LIMIT 1';
  return (await db.query<{ id: string }>(sql, [loopId]))[0]?.id ?? null;
}
