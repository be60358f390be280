import type { Db } from './ledger.js';

/** Removes the bulk of loops that closed before that time. Outcomes, verdicts, acts and spend stay. */
export async function pruneLoops(db: Db, before: Date): Promise<number> {
  const sql = 'UPDATE loops SET pruned = true WHERE NOT open AND NOT pruned AND updated_at < $1 RETURNING id';
  const ids = (await db.query<{ id: string }>(sql, [before])).map(({ id }) => id);
  for (const table of ['blobs', 'evidence', 'logs', 'turns', 'checkpoint_files']) {
    await db.query(`DELETE FROM ${table} WHERE loop_id = ANY($1)`, [ids]);
  }
  await db.query(`UPDATE drafts SET patch = '' WHERE loop_id = ANY($1)`, [ids]);
  await db.query(`UPDATE requests SET diff = '' WHERE loop_id = ANY($1)`, [ids]);
  await db.query('UPDATE verdicts SET tests_run = NULL, share_key = NULL WHERE loop_id = ANY($1)', [ids]);
  return ids.length;
}

/** Tells, by its name, whether a cached folder belongs to the base of an open loop. */
export async function cacheInUse(db: Db): Promise<(name: string) => boolean> {
  const bases = await db.query<{ key: string }>('SELECT DISTINCT base_key AS key FROM loops WHERE open');
  const keys = new Set(['empty', ...bases.map(({ key }) => key)]);
  return (name) => keys.has(name.replace(/-.*/, ''));
}
