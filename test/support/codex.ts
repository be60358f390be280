import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type Anthropic from '@anthropic-ai/sdk';
import { describe } from '../../examples/model/request.js';
import type { ModelRequest, Reply, ToolCall } from '../../examples/model/types.js';
import { installProgram } from './install-program.js';

export const CODEX_KEY = 'sk-dummy-key-for-codex-tests';
const OURS = 'mcp__countersign';

export const installCodex = () => installProgram('@openai/codex', '0.177.3', 'codex');

/** A request to the Responses API, read as the scripts of the other agents read theirs. */
export type CodexRequest = ModelRequest & { sent: any };
/** `items` and `body` are sent as they are: more output, or an error's body. */
export type CodexReply = Reply & { items?: object[]; body?: object; headers?: Record<string, string> };
export type CodexScript = (request: CodexRequest) => CodexReply | Promise<CodexReply>;

/** A Responses API on loopback whose replies come from `script`, and a config.toml that leads Codex to it alone. */
export async function startResponsesServer(script: CodexScript) {
  const requests: CodexRequest[] = [];
  const server = createServer((incoming, response) => void answer(incoming, response));
  async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const raw = await text(incoming);
    if (incoming.url !== '/v1/responses') return void response.writeHead(404).end();
    if (incoming.headers.authorization !== `Bearer ${CODEX_KEY}`) return void response.writeHead(401).end();
    const hangUp = new AbortController();
    response.on('close', () => response.writableFinished || hangUp.abort());
    const request = { ...read(raw), headers: incoming.headers, signal: hangUp.signal };
    requests.push(request);
    const n = requests.length;
    const reply = await script(request);
    await sleep(reply.delayMs ?? 0, undefined, { signal: hangUp.signal }).then(
      () => send(response, reply, n),
      () => undefined,
    );
  }
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const config = (login = 'env_key = "FAKE_API_KEY"') => `
    model_provider = "fake"
    analytics.enabled = false
    [model_providers.fake]
    name = "Fake"
    base_url = "${url}"
    request_max_retries = 1
    stream_max_retries = 0
    ${login}
  `;
  return { url, requests, config, close: () => server.close().closeAllConnections() };
}

function read(raw: string): Omit<CodexRequest, 'headers' | 'signal'> {
  const sent = JSON.parse(raw);
  const input: any[] = sent.input;
  const contentOf = (role: string): any[] => input.flatMap((item) => (item.role === role ? (item.content ?? []) : []));
  const textOf = (content: any): string =>
    typeof content === 'string' ? content : content.map((part: any) => part.text ?? '').join('\n');
  const outputs = input.filter(({ type }) => type.endsWith('_call_output'));
  // Each call's id begins with the number of the reply that made it.
  const replyOf = ({ call_id }: any): string => call_id.split('-')[0];
  const offered = [...(sent.tools ?? []), ...input.flatMap((item) => item.tools ?? [])];
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: textOf(contentOf('user')) }];
  return {
    ...describe({ model: sent.model, max_tokens: 0, system: textOf(contentOf('developer')), messages }),
    turn: new Set(outputs.map(replyOf)).size,
    tools: offered.flatMap((tool) => (tool.name === OURS ? tool.tools.map(({ name }: any) => name) : [])),
    results: outputs
      .filter((output) => replyOf(output) === replyOf(outputs.at(-1)))
      .map(({ output }) => ({ text: textOf(output), isError: false })),
    usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
    raw,
    sent,
  };
}

function send(response: ServerResponse, reply: CodexReply, n: number): void {
  if (reply.error) {
    const { status, message = 'Refused.', headers } = reply.error;
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    return void response.end(JSON.stringify(reply.body ?? { error: { message } }));
  }
  const asCall = ({ name, input }: ToolCall) => ({
    type: 'function_call',
    namespace: OURS,
    name,
    arguments: JSON.stringify(input),
  });
  const calls = [...(reply.tools ?? []).map(asCall), ...(reply.items ?? [])];
  const message = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: reply.text }] };
  const items = [...(reply.text ? [message] : []), ...calls.map((call, i) => ({ ...call, call_id: `${n}-${i}` }))];
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0 } = reply.usage ?? {};
  const usage = {
    input_tokens: inputTokens + cacheReadTokens,
    input_tokens_details: { cached_tokens: cacheReadTokens },
    output_tokens: outputTokens,
    total_tokens: inputTokens + cacheReadTokens + outputTokens,
  };
  const events = [
    { type: 'response.created', response: { id: `resp_${n}` } },
    ...items.map((item) => ({ type: 'response.output_item.done', item })),
    { type: 'response.completed', response: { id: `resp_${n}`, usage } },
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream', ...reply.headers });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

export function usageLimit(resetsAtSeconds: number): CodexReply {
  return { error: { status: 429 }, body: { error: { type: 'usage_limit_reached', resets_at: resetsAtSeconds } } };
}
