import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import { warn } from '../lib/ledger/events.js';
import { loopOf } from '../lib/ledger/loops.js';
import { findWebhook, removeWebhook, type Webhook } from '../lib/ledger/outbox.js';
import { outbound } from '../lib/workspace/commands/proxy.js';
import { currentWorkflowId, type Services, withOwnVariables } from './services.js';

const TIMEOUT_MS = 10_000;
const WARN_AT_ATTEMPT = 3;
/** A host that never answers must not take up the slots that acts and deliveries need. */
const CALLS_PER_HOST = 20;
const callsInFlight = new Map<string, number>();

/** One attempt. Its workflow's retry policy makes the next. */
export async function callWebhook(services: Services): Promise<void> {
  const { ledger } = services;
  const webhook = await findWebhook(ledger, currentWorkflowId());
  if (!webhook) return;
  // The rest of a webhook's URL is its secret.
  const { host } = new URL(webhook.url);
  const others = callsInFlight.get(host) ?? 0;
  if (others >= CALLS_PER_HOST) throw ApplicationFailure.retryable('Its host is slow to answer other calls.');

  callsInFlight.set(host, others + 1);
  const problem = await call(services, webhook).finally(() =>
    callsInFlight.set(host, (callsInFlight.get(host) ?? 1) - 1),
  );
  if (problem === null) return removeWebhook(ledger, currentWorkflowId());
  if (activityInfo().attempt >= WARN_AT_ATTEMPT && webhook.loopId !== null)
    await warn(ledger, webhook.loopId, `The webhook at ${host} ${problem}. It is tried again for a day.`);
  throw ApplicationFailure.retryable(`The webhook ${problem}.`);
}

/** Resolves to what went wrong, or null. */
async function call(services: Services, webhook: Webhook): Promise<string | null> {
  const url = new URL(webhook.url);
  // `fetch` refuses a URL with a password in it.
  const login = url.username && Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64');
  url.username = url.password = '';
  const headers = { 'content-type': 'application/json', ...(login ? { authorization: `Basic ${login}` } : {}) };
  const request = {
    method: 'POST',
    headers,
    body: JSON.stringify(webhook.body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  // A loop's webhook goes through that loop's proxy.
  const spec = webhook.loopId === null ? {} : (await loopOf(services.ledger, webhook.loopId)).spec;
  const { fetch, dispatcher } = await withOwnVariables(services, spec, ({ env }) => outbound(env));
  const response = await fetch(url, { ...request, dispatcher, redirect: 'manual' }).catch(() => null);
  await response?.body?.cancel();
  if (response?.ok) return null;
  return response ? `answered ${response.status}` : 'cannot be reached';
}
