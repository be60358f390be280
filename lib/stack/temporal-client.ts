import {
  Client,
  Connection,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import { messageOf, ServiceError } from '../common/errors.js';
import { PARENT_WORKFLOWS, type ParentKind, RUBRIC_ATTRIBUTE, STATUS_ATTRIBUTE, WORKFLOW } from '../loop/names.js';
import type { LoopSpec } from '../types/options.js';
import type { TemporalTarget } from './settings.js';

const KEYWORD = 2;
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:|$)/;

export async function connectTemporal({ address, namespace, apiKey, tls }: TemporalTarget): Promise<Client> {
  try {
    const channelArgs = LOOPBACK.test(address) ? { 'grpc.enable_http_proxy': 0 } : {};
    const connection = await Connection.connect({ address, apiKey, tls, channelArgs, connectTimeout: '5s' });
    const client = new Client({ connection, namespace });
    await client.workflowService.describeNamespace({ namespace }).catch(async (error: unknown) => {
      await connection.close();
      throw error;
    });
    return client;
  } catch (error) {
    throw new ServiceError(`Temporal cannot be reached at ${address}: ${withCause(error)}`, { cause: error });
  }
}

/** Unlike its name, this differs from one server to the next. */
export async function namespaceIdOf({ workflowService, options }: Client): Promise<string> {
  return (await workflowService.describeNamespace({ namespace: options.namespace })).namespaceInfo?.id ?? '';
}

/** Where the server lets us. Temporal Cloud does not: there they are added by hand, or done without. */
export async function registerSearchAttributes({ connection, options }: Client): Promise<void> {
  const searchAttributes = { [STATUS_ATTRIBUTE]: KEYWORD, [RUBRIC_ATTRIBUTE]: KEYWORD };
  await (connection as Connection).operatorService
    .addSearchAttributes({ namespace: options.namespace, searchAttributes })
    .catch(() => undefined);
}

export async function hasWorkflow(client: Client, id: string): Promise<boolean> {
  try {
    await client.workflow.getHandle(id).describe();
    return true;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw unreachable(error);
  }
}

/** Starts the workflow of a loop that the ledger already holds. One that is running is left as it is. */
export async function startWorkflow(
  client: Client,
  loop: { id: string; taskQueue: string; spec: LoopSpec },
): Promise<void> {
  const { id, taskQueue, spec } = loop;
  const options = {
    workflowId: id,
    taskQueue,
    args: [{ maxRounds: spec.maxRounds, shipIt: spec.shipIt }],
    staticDetails: `The task, drafts and verdicts are in the ledger: \`countersign status ${id}\``,
    workflowIdReusePolicy: 'REJECT_DUPLICATE' as const,
  };
  const typedSearchAttributes = [
    { key: defineSearchAttributeKey(STATUS_ATTRIBUTE, 'KEYWORD'), value: 'running' },
    { key: defineSearchAttributeKey(RUBRIC_ATTRIBUTE, 'KEYWORD'), value: spec.rubricLabel.slice(-200) },
  ];
  try {
    await client.workflow.start(WORKFLOW, { ...options, typedSearchAttributes }).catch((error: unknown) => {
      const cause = error instanceof Error ? error.cause : null;
      if (!isGrpcServiceError(cause) || !/search attribute/i.test(cause.details)) throw error;
      return client.workflow.start(WORKFLOW, options);
    });
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return;
    throw unreachable(error);
  }
}

/** As `startWorkflow`, for a landing or a plan. */
export async function startParent(
  client: Client,
  parent: { id: string; kind: ParentKind; taskQueue: string },
): Promise<void> {
  const { id, kind, taskQueue } = parent;
  try {
    await client.workflow.start(PARENT_WORKFLOWS[kind], { workflowId: id, taskQueue });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw unreachable(error);
  }
}

export function unreachable(error: unknown): ServiceError {
  return new ServiceError(`Temporal did not take the request. ${withCause(error)}`, { cause: error });
}

/** The SDK keeps what the server said in the cause. */
function withCause(error: unknown): string {
  return error instanceof Error && error.cause ? `${error.message}: ${messageOf(error.cause)}` : messageOf(error);
}
