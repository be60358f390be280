import { type Db, json } from './ledger.js';

export async function addTurn(db: Db, loopId: string, conversation: string, n: number, entry: unknown): Promise<void> {
  await db.query('INSERT INTO turns (loop_id, conversation, n, entry) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING', [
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
