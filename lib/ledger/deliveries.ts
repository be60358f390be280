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

/** Gives the delivery that stands, which is the earlier one where it had been begun. */
export async function beginDelivery(
  db: Db,
  judged: Judged,
  { status, message }: Omit<Delivery, 'at'>,
): Promise<Delivery> {
  await db.query(
    `INSERT INTO deliveries (loop_id, draft, version, status, message) VALUES ($1, $2, $3, $4, $5)
     ON CONFLICT DO NOTHING`,
    [judged.loopId, judged.draft, judged.version, status, message],
  );
  const delivery = await findDelivery(db, judged);
  if (!delivery) throw new Error('The ledger has lost a delivery.');
  return delivery;
}

/** How a loop will end, where it is past the point at which it can be cancelled. */
export async function deliveryUnderWay(db: Db, loopId: string): Promise<Delivery['status'] | null> {
  const [row] = await db.query<Pick<Delivery, 'status'>>(
    `SELECT d.status FROM deliveries d JOIN loops l ON l.id = d.loop_id
     WHERE l.id = $1 AND l.status = 'running' AND l.step = 'deliver' ORDER BY d.created_at DESC`,
    [loopId],
  );
  return row?.status ?? null;
}
