import { type Client, isGrpcServiceError, WorkflowNotFoundError } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import type { Logger } from 'pino';
import { decideEdit } from '../lib/acts/decide-edit.js';
import { actBySeq, settleAct } from '../lib/ledger/acts.js';
import type { Ledger } from '../lib/ledger/ledger.js';
import { listen } from '../lib/ledger/listen.js';
import { findLoop } from '../lib/ledger/loops.js';
import { type Message, type Posted, removeMessage, takeDue } from '../lib/ledger/outbox.js';
import { findOpenParent } from '../lib/ledger/parents.js';
import { lockRubric } from '../lib/ledger/rubrics.js';
import { refuseUndecided } from '../lib/ledger/status.js';
import { hasEnded } from '../lib/loop/advice.js';
import type { Keyring } from '../lib/stack/keyring.js';
import { startParent, startWorkflow } from '../lib/stack/temporal-client.js';
import { repeat } from './chore.js';
import { sendWebhooks } from './webhooks.js';

const BATCH = 50;
const HOLD_MS = 5000;
const NOT_FOUND = 5;

/** Sends what the ledger says must be sent. Any worker may, and each message is safe to send twice. */
export function sendOutbox(ledger: Ledger, client: Client, keyring: Keyring, log: Logger): () => Promise<void> {
  const chore = repeat('send the outbox', 1000, log, async () => {
    const due = await takeDue(ledger, { webhooks: false, count: BATCH, holdMs: HOLD_MS });
    if (due.length === BATCH) chore.wake();
    // One after the other, so that a loop gets its acts in the order in which they were made.
    for (const posted of due) {
      const sent = await send(ledger, client, posted).catch((error: unknown) =>
        log.warn({ error }, 'Could not send a message'),
      );
      if (sent) await removeMessage(ledger, posted.id);
    }
  });
  // Webhooks go apart, so that a dead one holds up no signal.
  const webhooks = sendWebhooks(ledger, keyring, log);
  const unlisten = listen(ledger.url, 'countersign_outbox', () => [chore, webhooks].forEach((one) => one.wake()));
  return async () => {
    await Promise.all([chore.stop(), webhooks.stop(), unlisten()]);
  };
}

async function send(ledger: Ledger, client: Client, { id, message }: Posted): Promise<boolean> {
  if (message.kind === 'signal') return signal(ledger, client, id, message);
  if (message.kind === 'cancel') return cancel(ledger, client, message.loopId);
  if (message.kind === 'rubric-act') await ruleOnRubricAct(ledger, message.seq);
  if (message.kind === 'start') await start(ledger, client, message.loopId);
  return true;
}

async function start(ledger: Ledger, client: Client, id: string): Promise<void> {
  const loop = await findLoop(ledger, id);
  if (loop?.open) await startWorkflow(client, loop);
  const parent = loop ? null : await findOpenParent(ledger, id);
  if (parent) await startParent(client, parent);
}

async function signal(
  ledger: Ledger,
  client: Client,
  id: string,
  message: Extract<Message, { kind: 'signal' }>,
): Promise<boolean> {
  try {
    // By its request id Temporal drops a second sending, which would look like a replayed act.
    await client.workflowService.signalWorkflowExecution({
      namespace: client.options.namespace,
      identity: client.options.identity,
      requestId: id,
      workflowExecution: { workflowId: message.loopId },
      signalName: message.name,
      input: { payloads: [defaultPayloadConverter.toPayload(message.payload)] },
    });
    return true;
  } catch (error) {
    if (!isGrpcServiceError(error) || Number(error.code) !== NOT_FOUND) throw error;
    // Of an open loop, the workflow has yet to start, or its end has yet to be reconciled.
    const loop = await findLoop(ledger, message.loopId);
    // A parent, and a step that a plan holds back, read the ledger when they start.
    if (!loop || loop.waitsOn) return true;
    if (loop.open) return false;
    await refuseUndecided(ledger, message.loopId, hasEnded(message.loopId, loop.status));
    return true;
  }
}

async function cancel(ledger: Ledger, client: Client, loopId: string): Promise<boolean> {
  if (!(await findLoop(ledger, loopId))?.open) return true;
  try {
    await client.workflow.getHandle(loopId).cancel();
    return true;
  } catch (error) {
    // Its workflow has yet to start, or its end has yet to be reconciled.
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}

function ruleOnRubricAct(ledger: Ledger, seq: string): Promise<void> {
  return ledger.transaction(async (db) => {
    const rubricId = (await actBySeq(db, seq))?.rubricId;
    if (rubricId) await lockRubric(db, rubricId);
    const act = await actBySeq(db, seq);
    if (act?.accepted === null) await settleAct(db, act, null, await decideEdit(db, act, true));
  });
}
