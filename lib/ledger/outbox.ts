import { type Db, json } from './ledger.js';

/** What must happen at least once, whichever process dies. */
export type Message =
  | { kind: 'start' | 'cancel'; loopId: string }
  | { kind: 'signal'; loopId: string; name: string; payload: Record<string, unknown> }
  | { kind: 'rubric-act'; seq: string }
  | { kind: 'webhook'; loopId: string | null; url: string; body: Record<string, unknown> };

export interface Posted {
  id: string;
  message: Message;
  attempts: number;
}

export async function post(db: Db, messages: Message[], delayMs = 0): Promise<string[]> {
  const rows = await db.query<{ id: string }>(
    `INSERT INTO outbox (message, is_webhook, starts_loop, due_at)
     SELECT *, now() + $4 * interval '1 ms' FROM unnest($1::json[], $2::boolean[], $3::text[]) RETURNING id`,
    [
      messages.map(json),
      messages.map(({ kind }) => kind === 'webhook'),
      messages.map((message) => (message.kind === 'start' ? message.loopId : null)),
      delayMs,
    ],
  );
  return rows.map(({ id }) => id);
}

/** Takes due messages, oldest first. Unless they are removed, they come due again after `holdMs`. */
export function takeDue(db: Db, options: { webhooks: boolean; count: number; holdMs: number }): Promise<Posted[]> {
  return db.query<Posted>(
    `WITH taken AS (
       UPDATE outbox SET due_at = now() + $3 * interval '1 ms', attempts = attempts + 1
       WHERE id IN (SELECT id FROM outbox WHERE due_at <= now() AND is_webhook = $1 ORDER BY seq LIMIT $2 FOR UPDATE SKIP LOCKED)
       RETURNING id, seq, message, attempts)
     SELECT id, message, attempts FROM taken ORDER BY seq`,
    [options.webhooks, options.count, options.holdMs],
  );
}

export async function removeMessage(db: Db, id: string): Promise<void> {
  await db.query('DELETE FROM outbox WHERE id = $1', [id]);
}

export async function postpone(db: Db, id: string, delayMs: number): Promise<void> {
  await db.query(`UPDATE outbox SET due_at = now() + $2 * interval '1 ms' WHERE id = $1`, [id, delayMs]);
}
