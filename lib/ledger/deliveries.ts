import type { Db } from './ledger.js';
import type { Judged } from './verdicts.js';

export interface Delivery {
  message: string;
  at: Date;
}

export async function findDelivery(
  db: Db,
  { loopId, draft, version }: Judged,
  status: string,
): Promise<Delivery | null> {
  const [row] = await db.query<Delivery>(
    'SELECT message, created_at AS at FROM deliveries WHERE (loop_id, draft, version, status) = ($1, $2, $3, $4)',
    [loopId, draft, version, status],
  );
  return row ?? null;
}

export async function beginDelivery(
  db: Db,
  { loopId, draft, version }: Judged,
  status: string,
  message: string,
): Promise<void> {
  const sql = 'INSERT INTO deliveries VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING';
  await db.query(sql, [loopId, draft, version, status, message]);
}
