import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../lib/common/errors.js';
import { MIB } from '../../lib/common/limits.js';
import { describe, hash, PromptCache } from './request.js';
import { contentOf, sendError, sendMessage } from './respond.js';
import type { Body, HttpError, ModelRequest, Script } from './types.js';
import { faultsOf, modelFaults, MODELS, type Provider } from './validate.js';

export type { ModelRequest, Reply, Script } from './types.js';

export interface ModelServerOptions extends Provider {
  /** Models to serve beside the current ones. */
  models?: string[];
  /** The one key to accept. Default: any. */
  key?: string;
  /** Default: a free one. */
  port?: number;
  /** False leaves `requests` empty, for a long run. */
  record?: boolean;
  /** The clock by which the prompt cache expires. */
  nowMs?: () => number;
}

export interface ModelServer {
  url: string;
  /** The requests that reached the script, oldest first. */
  requests: ModelRequest[];
  /** Why each of the others was turned away. */
  rejections: string[];
  close: () => Promise<void>;
}

/** A Messages API on loopback whose replies come from `script`. It refuses what the real one refuses. */
export async function startModelServer(script: Script, options: ModelServerOptions = {}): Promise<ModelServer> {
  const requests: ModelRequest[] = [];
  const rejections: string[] = [];
  const cache = new PromptCache(options.nowMs);
  const paused = new Set<string>();

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const hangUp = new AbortController();
    response.on('close', () => response.writableFinished || hangUp.abort());
    const raw = await text(incoming);
    if (incoming.method !== 'POST' || incoming.url?.split('?')[0] !== '/v1/messages') {
      return sendError(response, { status: 404 });
    }
    const body = JSON.parse(raw) as Body;
    const refusal = refusalOf(incoming, raw, body, options, paused);
    if (refusal) {
      rejections.push(refusal.message);
      return sendError(response, refusal);
    }
    const { usage, store } = cache.look(body);
    const request = { ...describe(body), usage, raw, headers: incoming.headers, signal: hangUp.signal };
    if (options.record !== false) requests.push(request);
    const reply = await script(request);
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal: hangUp.signal });
    if (reply.error) return sendError(response, reply.error);
    store();
    const content = contentOf(reply, request);
    if (reply.stopReason === 'pause_turn') paused.add(hash(content));
    await sendMessage(response, request, reply, content);
  }

  const server = createServer((incoming, response) => {
    // A 400 is not retried, so a script that throws is noticed at once.
    serve(incoming, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else sendError(response, { status: 400, message: `The scripted model failed: ${messageOf(error)}` });
    });
  });
  // An idle connection that closes just as a client reuses it would be a failure that no script asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    rejections,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function refusalOf(
  { headers }: IncomingMessage,
  raw: string,
  body: Body,
  options: ModelServerOptions,
  paused: ReadonlySet<string>,
): (HttpError & { message: string }) | null {
  const key = headers['x-api-key'] ?? headers.authorization?.replace(/^Bearer ?/, '');
  if (!key || key !== (options.key ?? key)) return { status: 401, message: 'The API key is missing or invalid.' };
  if (Buffer.byteLength(raw) > 32 * MIB) return { status: 413, message: 'The request is too large.' };
  if (![...MODELS, ...(options.models ?? [])].includes(body.model))
    return { status: 404, message: `model: ${body.model}` };
  const [fault] = [...modelFaults(body, options), ...faultsOf(body, paused)];
  return fault === undefined ? null : { status: 400, message: fault };
}
