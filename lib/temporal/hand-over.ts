import {
  type Client,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { EDIT_PREFIX, WORKFLOW, WORKFLOW_TYPES } from '../../workflows/loop/names.js';
import { startOf } from '../../workflows/loop/terms.js';
import { ServiceError } from '../common/errors.js';
import { Ledger } from '../ledger/ledger.js';
import { findLoop } from '../ledger/loops.js';
import { findOpenWorkflow, type Posted, removeMessage } from '../ledger/outbox.js';
import { hasSearchAttributes, unreachable } from './client.js';

// The one way from the ledger to Temporal. Each message is safe to send twice.

const NOT_FOUND = 5;

/** Sends a message of the outbox, and removes it unless it is to be tried again. `taskQueue` is the sender's own. */
export async function sendMessage(ledger: Ledger, client: Client, taskQueue: string, message: Posted): Promise<void> {
  const { id, kind, workflowId } = message;
  try {
    if (kind === 'start') await start(ledger, client, taskQueue, workflowId);
    else if (kind === 'cancel') await client.workflow.getHandle(workflowId).cancel();
    else {
      if (workflowId.startsWith(EDIT_PREFIX)) await moveEditTo(taskQueue, ledger, client, workflowId);
      await signal(client, message);
    }
  } catch (error) {
    if (error instanceof ServiceError) throw error;
    const isMissing =
      error instanceof WorkflowNotFoundError || (isGrpcServiceError(error) && Number(error.code) === NOT_FOUND);
    if (!isMissing && !(error instanceof WorkflowExecutionAlreadyStartedError)) throw unreachable(error);
    if (isMissing && (await isStillToCome(ledger, workflowId))) return;
  }
  await removeMessage(ledger, id);
}

async function start(ledger: Ledger, client: Client, ownQueue: string, id: string): Promise<void> {
  const loop = await findLoop(ledger, id);
  if (loop?.open) await client.workflow.start(WORKFLOW, startOf(loop, await hasSearchAttributes(client)));
  const other = loop ? null : await findOpenWorkflow(ledger, id);
  if (other)
    await client.workflow.start(WORKFLOW_TYPES[other.kind], { workflowId: id, taskQueue: other.taskQueue ?? ownQueue });
}

/** An edit concerns the loops of every task queue, so it must not wait on one whose workers may be gone. */
async function moveEditTo(taskQueue: string, ledger: Ledger, client: Client, workflowId: string): Promise<void> {
  const { taskQueue: present } = await client.workflow.getHandle(workflowId).describe();
  if (present === taskQueue || !(await findOpenWorkflow(ledger, workflowId))) return;
  await client.workflow.start(WORKFLOW_TYPES['rubric-edit'], {
    workflowId,
    taskQueue,
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
  });
}

/** By its request id Temporal drops a second sending, which would look like a replayed act. */
async function signal(client: Client, message: Posted): Promise<void> {
  await client.workflowService.signalWorkflowExecution({
    namespace: client.options.namespace,
    identity: client.options.identity,
    requestId: message.id,
    workflowExecution: { workflowId: message.workflowId },
    signalName: message.signal,
    input: { payloads: [defaultPayloadConverter.toPayload(message.payload)] },
  });
}

/** Whether a workflow that is not running has yet to start, or its end has yet to be reconciled. */
async function isStillToCome(ledger: Ledger, id: string): Promise<boolean> {
  const loop = await findLoop(ledger, id);
  // A step that waits for others takes no act, and reads its rubric's standing when it starts.
  return loop ? loop.open && !loop.waitsOn?.length : (await findOpenWorkflow(ledger, id)) !== null;
}
