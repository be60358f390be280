import type { PullRequest } from '../types/pull-request.js';
import { chainOf } from './chain.js';
import { type Db, json } from './ledger.js';

/** A loop's own or, for a follow-up, that of the latest loop before it. A repair has another base, so it has none. */
export async function pullRequestOf(db: Db, loopId: string): Promise<PullRequest | null> {
  const sql = `SELECT pull_request AS pr FROM loops WHERE id = ANY($2) AND pull_request IS NOT NULL
               AND base_key = (SELECT base_key FROM loops WHERE id = $1) ORDER BY created_at DESC`;
  return (await db.query<{ pr: PullRequest }>(sql, [loopId, await chainOf(db, loopId)]))[0]?.pr ?? null;
}

/** `id` is a loop's, or a landing's. */
export async function savePullRequest(db: Db, id: string, pullRequest: PullRequest): Promise<void> {
  for (const table of ['loops', 'parents'])
    await db.query(`UPDATE ${table} SET pull_request = $2 WHERE id = $1`, [id, json(pullRequest)]);
}
