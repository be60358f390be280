import type { Db } from './ledger.js';
import type { Judged } from './verdicts.js';

export interface Delivery {
  status: 'approved' | 'overridden';
  message: string;
  at: Date;
}

export async function findDelivery(db: Db, { loopId, draft, version }: Judged): Promise<Delivery | null> {
  const [row] = await db.query<Delivery>(
    `SELECT status, message, created_at AS at FROM deliveries WHERE (loop_id, draft, version) = ($1, $2, $3)
     ORDER BY created_at DESC`,
    [loopId, draft, version],
  );
  return row ?? null;
}

export async function beginDelivery(
  db: Db,
  { loopId, draft, version }: Judged,
  { status, message }: Omit<Delivery, 'at'>,
): Promise<void> {
  await db.query(
    `INSERT INTO deliveries (loop_id, draft, version, status, message) VALUES ($1, $2, $3, $4, $5)
     ON CONFLICT DO NOTHING`,
    [loopId, draft, version, status, message],
  );
}
