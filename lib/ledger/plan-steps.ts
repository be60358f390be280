import type { Db } from './ledger.js';

/** Every loop that `after` ties to this one, itself included. `latest` is the last loop that continues a step. */
export function stepsAround(db: Db, loopId: string): Promise<{ id: string; after: string[]; latest: string }[]> {
  const sql = `WITH RECURSIVE tied (id) AS (
                 SELECT coalesce(root, id) FROM loops WHERE id = $1
                 UNION
                 SELECT unnest(l.comes_after || l.id) FROM tied t JOIN loops l ON l.id = t.id OR l.comes_after @> ARRAY[t.id]
               )
               SELECT id, coalesce(comes_after, '{}') AS after,
                      coalesce((SELECT id FROM loops WHERE root = step.id ORDER BY created_at DESC LIMIT 1), id) AS latest
               FROM tied JOIN loops step USING (id) ORDER BY created_at, id`;
  return db.query(sql, [loopId]);
}
