import { unescape } from 'node:querystring';
import type { Logger } from 'pino';
import { outbound } from '../lib/commands/proxy.js';
import { environmentOf } from '../lib/commands/variables.js';
import { warn } from '../lib/ledger/events.js';
import type { Ledger } from '../lib/ledger/ledger.js';
import { loopOf } from '../lib/ledger/loops.js';
import { type Posted, postpone, removeMessage, takeDue } from '../lib/ledger/outbox.js';
import type { Keyring } from '../lib/stack/keyring.js';
import type { LoopSpec } from '../lib/types/options.js';
import { type Chore, repeat } from './chore.js';

const BATCH = 20;
const TIMEOUT_MS = 10_000;
/** With waits that double up to an hour, this is about a day. */
const ATTEMPTS = 35;

export function sendWebhooks(ledger: Ledger, keyring: Keyring, log: Logger): Chore {
  const chore = repeat('call webhooks', 1000, log, async () => {
    const due = await takeDue(ledger, { webhooks: true, count: BATCH, holdMs: TIMEOUT_MS + 5000 });
    if (due.length === BATCH) chore.wake();
    await Promise.all(due.map((posted) => call(ledger, keyring, posted)));
  });
  return chore;
}

async function call(ledger: Ledger, keyring: Keyring, { id, message, attempts }: Posted): Promise<void> {
  if (message.kind !== 'webhook') return;
  const url = new URL(message.url);
  // `fetch` refuses a URL with a password in it.
  const login = url.username && Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64');
  url.username = url.password = '';
  const headers = { 'content-type': 'application/json', ...(login ? { authorization: `Basic ${login}` } : {}) };
  const request = {
    method: 'POST',
    headers,
    body: JSON.stringify(message.body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  const { fetch, dispatcher } = await outbound(await environmentFor(ledger, keyring, message.loopId));
  const response = await fetch(url, { ...request, dispatcher, redirect: 'manual' }).catch(() => null);
  await response?.body?.cancel();
  if (response?.ok || attempts >= ATTEMPTS) return removeMessage(ledger, id);

  // The rest of a webhook's URL is its secret.
  const problem = response ? `answered ${response.status}` : 'cannot be reached';
  if (attempts === 3 && message.loopId !== null)
    await warn(ledger, message.loopId, `The webhook at ${url.host} ${problem}. It is tried again for a day.`);
  await postpone(ledger, id, Math.min(3_600_000, 1000 * 2 ** (attempts - 1)));
}

/** A loop's webhook goes through that loop's proxy. */
async function environmentFor(ledger: Ledger, keyring: Keyring, loopId: string | null): Promise<NodeJS.ProcessEnv> {
  const spec: Pick<LoopSpec, 'variables'> = loopId === null ? {} : (await loopOf(ledger, loopId)).spec;
  return environmentOf(spec, await keyring(Object.values(spec.variables ?? {})), process.env);
}
