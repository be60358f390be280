import { Client, Connection, isGrpcServiceError, WorkflowNotFoundError } from '@temporalio/client';
import { RUBRIC_ATTRIBUTE, STATUS_ATTRIBUTE } from '../../workflows/loop/names.js';
import { messageOf, ServiceError } from '../common/errors.js';

export interface TemporalTls {
  serverNameOverride?: string;
  serverRootCACertificate?: Uint8Array;
  clientCertPair?: { crt: Uint8Array; key: Uint8Array };
}

export interface TemporalTarget {
  address: string;
  namespace: string;
  apiKey?: string;
  tls?: TemporalTls | boolean;
}

const KEYWORD = 2;
/** gRPC's codes for an invalid argument, a denied permission, and a call that the server does not have. */
const REFUSALS = [3, 7, 12];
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

const searchable = new WeakSet<Client>();

/** Found out by a search, since Temporal Cloud lets nobody list a namespace's attributes. */
export async function hasSearchAttributes(client: Client): Promise<boolean> {
  if (searchable.has(client)) return true;
  try {
    await client.workflow.count(`${STATUS_ATTRIBUTE} = 'none' AND ${RUBRIC_ATTRIBUTE} = 'none'`);
    searchable.add(client);
    return true;
  } catch (error) {
    const cause = error instanceof Error ? error.cause : null;
    if (isGrpcServiceError(cause) && REFUSALS.includes(Number(cause.code))) return false;
    throw unreachable(error);
  }
}

export function unreachable(error: unknown): ServiceError {
  return new ServiceError(`Temporal did not take the request. ${withCause(error)}`, { cause: error });
}

/** The SDK keeps what the server said in the cause. */
function withCause(error: unknown): string {
  return error instanceof Error && error.cause ? `${error.message}: ${messageOf(error.cause)}` : messageOf(error);
}
