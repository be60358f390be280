import type { Db } from './ledger.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** Null for a loop that has closed. */
export async function ticketOf(db: Db, loopId: string): Promise<string | null> {
  const [row] = await db.query<{ ticket: string }>('SELECT ticket FROM loops WHERE id = $1 AND open', [loopId]);
  return row?.ticket ?? null;
}

/**
 * Gives the loop whose ticket that was, or null. Anyone can read a signal in its history, so the ticket is replaced
 * whatever becomes of the act, and whichever loop it was sent to.
 */
export async function spendTicket(db: Db, ticket: string): Promise<string | null> {
  if (!UUID.test(ticket)) return null;
  const sql = 'UPDATE loops SET ticket = DEFAULT WHERE ticket = $1 RETURNING id';
  return (await db.query<{ id: string }>(sql, [ticket]))[0]?.id ?? null;
}
