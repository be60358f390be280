import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { Ledger, listen } from '../lib/ledger/ledger.js';
import { takeDue } from '../lib/ledger/outbox.js';
import { sendMessage } from '../lib/temporal/hand-over.js';
import { poll } from './chore.js';

const BATCH = 50;
const HOLD_MS = 5000;

/** Hands to Temporal what the ledger says must be sent. Any worker may. */
export function sendOutbox(ledger: Ledger, client: Client, taskQueue: string, log: Logger): () => Promise<void> {
  const poller = poll('send the outbox', 1000, log, async () => {
    const due = await takeDue(ledger, { count: BATCH, holdMs: HOLD_MS });
    if (due.length === BATCH) poller.wake();
    // One after the other, so that a loop gets its acts in the order in which they were made.
    for (const message of due)
      await sendMessage(ledger, client, taskQueue, message).catch((error: unknown) =>
        log.warn({ error }, 'Could not send a message'),
      );
  });
  const unlisten = listen(ledger.url, 'countersign_outbox', () => poller.wake());
  return async () => {
    await Promise.all([poller.stop(), unlisten()]);
  };
}
