import type { Db } from './ledger.js';
import type { Judged } from './verdicts.js';

export interface Delivery {
  status: 'approved' | 'overridden';
  message: string;
  at: Date;
}

/** The delivery that an earlier attempt of this step began. */
export async function findDelivery(db: Db, loopId: string, step: string): Promise<Delivery | null> {
  const sql = 'SELECT status, message, created_at AS at FROM deliveries WHERE loop_id = $1 AND step = $2';
  return (await db.query<Delivery>(sql, [loopId, step]))[0] ?? null;
}

/** Where an earlier step began the very same delivery, it keeps its time, and so makes the same commit. */
export async function beginDelivery(
  db: Db,
  { loopId, draft, version }: Judged,
  { status, message, step }: Omit<Delivery, 'at'> & { step: string },
): Promise<Delivery> {
  const [delivery] = await db.query<Delivery>(
    `INSERT INTO deliveries AS d (loop_id, draft, version, status, message, step) VALUES ($1, $2, $3, $4, $5, $6)
     ON CONFLICT (loop_id, draft, version, status) DO UPDATE
       SET step = $6, message = $5, created_at = CASE WHEN d.message = $5 THEN d.created_at ELSE now() END
     RETURNING status, message, created_at AS at`,
    [loopId, draft, version, status, message, step],
  );
  if (!delivery) throw new Error('The delivery was not recorded.');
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
