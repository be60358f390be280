import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type Anthropic from '@anthropic-ai/sdk';
import { signatureOf, tokensOf } from './request.js';
import type { HttpError, ModelRequest, Reply } from './types.js';

type Block = Anthropic.ThinkingBlockParam | Anthropic.TextBlockParam | Anthropic.ToolUseBlockParam;
type Event = { type: string } & Record<string, unknown>;

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

const newId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll('-', '')}`;

function errorBody({ status, message, code }: HttpError): Event {
  const type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
  return { type: 'error', error: { type, message: message ?? type, ...(code && { details: { error_code: code } }) } };
}

export function sendError(response: ServerResponse, error: HttpError): void {
  response.writeHead(error.status, { 'content-type': 'application/json', ...error.headers });
  response.end(JSON.stringify(errorBody(error)));
}

export function contentOf({ thinking, text, tools = [] }: Reply, { body }: ModelRequest): Block[] {
  const content: Block[] = [];
  if (thinking !== undefined) {
    const shown = body.thinking && 'display' in body.thinking && body.thinking.display === 'summarized' ? thinking : '';
    content.push({ type: 'thinking', thinking: shown, signature: signatureOf(shown, body, body.messages.length) });
  }
  if (text !== undefined) content.push({ type: 'text', text });
  return [
    ...content,
    ...tools.map(({ name, input }): Block => ({ type: 'tool_use', id: newId('toolu'), name, input })),
  ];
}

export async function sendMessage(
  response: ServerResponse,
  request: ModelRequest,
  reply: Reply,
  content: Block[],
): Promise<void> {
  const counts = reply.usage ?? { ...request.usage, outputTokens: tokensOf({ content }) };
  const usage = {
    input_tokens: counts.inputTokens ?? 0,
    output_tokens: counts.outputTokens ?? 0,
    cache_read_input_tokens: counts.cacheReadTokens ?? 0,
    cache_creation_input_tokens: counts.cacheWriteTokens ?? 0,
    cache_creation: {
      ephemeral_1h_input_tokens: counts.hourTokens ?? 0,
      ephemeral_5m_input_tokens: (counts.cacheWriteTokens ?? 0) - (counts.hourTokens ?? 0),
    },
  };
  const stop_reason = reply.stopReason ?? (reply.tools?.length ? 'tool_use' : 'end_turn');
  const stop = { stop_reason, stop_sequence: null, stop_details: reply.stopDetails ?? null };
  const message = {
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    model: reply.model ?? request.model,
    content,
    usage,
    ...stop,
  };
  if (!request.body.stream) {
    if (reply.breaks) response.destroy();
    else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(message));
    return;
  }

  // As with the real API, the output is counted only at the end.
  const early = { ...usage, output_tokens: Math.min(1, usage.output_tokens) };
  const start = { type: 'message_start', message: { ...message, content: [], stop_reason: null, usage: early } };
  const eager = streamsEagerly(request, reply);
  const firstCall = content.findIndex(({ type }) => type === 'tool_use');
  const middle = content.flatMap((block, i) => {
    const cutOff = stop_reason === 'max_tokens' && i === content.length - 1;
    return eventsOf(block, i, cutOff, eager ? reply.tools?.[i - firstCall]?.rawInput : undefined);
  });
  const end = [{ type: 'message_delta', delta: stop, usage }, { type: 'message_stop' }];
  const half = encode([start, ...middle.slice(0, Math.ceil(middle.length / 2))]);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (reply.breaks === 'cut') response.write(half, () => response.socket?.end());
  else if (reply.breaks === 'end') response.end(half);
  else if (reply.breaks === 'error') response.end(half + encode([errorBody({ status: 529 })]));
  else if (reply.breaks === 'silence') response.write(half);
  else if (reply.writingMs) {
    response.write(encode([start]));
    await writeSlowly(response, encode(middle), { ms: reply.writingMs, eager, signal: request.signal });
    response.end(encode(end));
  } else response.end(encode([start, { type: 'ping' }, ...middle, ...end]));
}

function streamsEagerly({ body }: ModelRequest, { tools = [] }: Reply): boolean {
  const eager = (body.tools ?? []).filter((tool) => 'eager_input_streaming' in tool && tool.eager_input_streaming);
  return tools.every(({ name }) => eager.some((tool) => 'name' in tool && tool.name === name));
}

async function writeSlowly(
  response: ServerResponse,
  events: string,
  { ms, eager, signal }: { ms: number; eager: boolean; signal: AbortSignal },
): Promise<void> {
  const bytes = Buffer.from(events);
  const pieces = eager ? 20 : 1;
  const size = Math.ceil(bytes.length / pieces);
  for (let at = 0; at < bytes.length; at += size) {
    await sleep(ms / pieces, undefined, { signal });
    response.write(bytes.subarray(at, at + size));
  }
}

function eventsOf(block: Block, index: number, cutOff: boolean, rawInput?: string): Event[] {
  const around = (empty: object, deltas: object[]): Event[] => [
    { type: 'content_block_start', index, content_block: { ...block, ...empty } },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
  switch (block.type) {
    case 'text':
      return around(
        { text: '' },
        halves(block.text).map((text) => ({ type: 'text_delta', text })),
      );
    case 'thinking':
      return around({ thinking: '', signature: '' }, [
        { type: 'thinking_delta', thinking: block.thinking },
        ...(cutOff ? [] : [{ type: 'signature_delta', signature: block.signature }]),
      ]);
    case 'tool_use': {
      const json = rawInput ?? JSON.stringify(block.input);
      const pieces = halves(cutOff ? json.slice(0, -1) : json);
      return around(
        { input: {} },
        pieces.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      );
    }
  }
}

function halves(text: string): string[] {
  const characters = Array.from(text);
  const middle = characters.length >> 1;
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')];
}

function encode(events: Event[]): string {
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
}
