import type { Db } from './ledger.js';

const CAME_FROM = "coalesce(l.continues, l.spec->'given'->>'loop')";

/** The ids of the loops that this one continues, oldest first, and its own last. */
export function chainOf(db: Db, loopId: string): Promise<string[]> {
  return lineOf(db, loopId, 'l.continues');
}

/** As `chainOf`, with any loop that one of them only took its first draft from. */
export function ancestryOf(db: Db, loopId: string): Promise<string[]> {
  return lineOf(db, loopId, CAME_FROM);
}

/** `before` is SQL for the id of the loop that comes before the loop `l`. */
async function lineOf(db: Db, loopId: string, before: string): Promise<string[]> {
  const rows = await db.query<{ id: string }>(
    `WITH RECURSIVE chain AS (
       SELECT id, ${before} AS before, 0 AS age FROM loops l WHERE id = $1
       UNION ALL SELECT l.id, ${before}, age + 1 FROM loops l JOIN chain c ON l.id = c.before)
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

/** A loop, other than `except`, that continues this one and is still at work or waits. */
export async function openContinuationOf(db: Db, loopId: string, except: string): Promise<string | null> {
  const sql = `SELECT id FROM loops WHERE continues = $1 AND id <> $2 AND open AND status <> 'escalated' LIMIT 1`;
  return (await db.query<{ id: string }>(sql, [loopId, except]))[0]?.id ?? null;
}

/** All loops that continue this one, at any remove. */
export async function continuationsOf(db: Db, loopId: string): Promise<string[]> {
  const sql = `WITH RECURSIVE later AS (
                 SELECT id FROM loops WHERE continues = $1
                 UNION ALL SELECT l.id FROM loops l JOIN later ON l.continues = later.id)
               SELECT id FROM later`;
  return (await db.query<{ id: string }>(sql, [loopId])).map(({ id }) => id);
}

/** The judged loops on a loop's base that share an ancestor with it, by `continue` or by `--from`. It is one of them. */
export async function relativesOf(db: Db, loopId: string): Promise<string[]> {
  const sql = `WITH RECURSIVE peers AS (
                 SELECT id, ${CAME_FROM} AS before FROM loops l WHERE base_key = (SELECT base_key FROM loops WHERE id = $1)),
               family AS (SELECT unnest($2::text[]) AS id UNION SELECT p.id FROM peers p JOIN family f ON p.before = f.id)
               SELECT id FROM family WHERE EXISTS (SELECT FROM verdicts WHERE loop_id = family.id)`;
  return (await db.query<{ id: string }>(sql, [loopId, await ancestryOf(db, loopId)])).map(({ id }) => id);
}
