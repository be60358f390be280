import { imageSize } from 'image-size';
import { MIB } from '../../lib/common/limits.js';
import { type Block, blocksOf, hash, isCacheMark, sequenceOf, signatureOf } from './request.js';
import type { Body } from './types.js';

// Refuses the requests that the real API refuses.

const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const UNSUPPORTED_KEYWORDS = ['minimum', 'maximum', 'multipleOf', 'minLength', 'maxLength', 'maxItems', 'oneOf', 'not'];

/** Why the real API would answer 400. `paused` holds the hashes of turns that ended in `pause_turn`. */
export function* faultsOf(body: Body, paused: ReadonlySet<string>): Generator<string> {
  for (const name of ['temperature', 'top_p', 'top_k']) if (name in body) yield `${name} is not supported.`;
  if (!Number.isInteger(body.max_tokens) || body.max_tokens < 1) yield 'max_tokens must be a positive integer.';
  if (!body.stream && body.max_tokens > 21_333) yield 'Streaming is required for a max_tokens this large.';
  if (body.tool_choice && ['any', 'tool'].includes(body.tool_choice.type)) yield 'tool_choice may not force a tool.';
  if (body.thinking?.type === 'disabled') yield 'Thinking cannot be turned off.';
  const effort = body.output_config?.effort;
  if (effort && !EFFORTS.includes(effort)) yield `output_config.effort must be one of ${EFFORTS.join(', ')}.`;
  if (body.messages[0]?.role !== 'user') yield 'The first message must be from the user.';
  const last = body.messages.at(-1);
  if (last?.role === 'assistant' && !paused.has(hash(last.content))) yield 'Prefill is not supported.';
  if ([body, ...sequenceOf(body)].filter(isCacheMark).length > 4) yield 'At most 4 blocks may have cache_control.';
  if (body.output_config?.format) yield* schemaFaults(body.output_config.format.schema);
  for (const block of blocksOf(body.system)) yield* blockFaults(block);
  for (let i = 0; i < body.messages.length; i++) {
    for (const fault of messageFaults(body, i)) yield `messages.${i}: ${fault}`;
  }
  const images = sequenceOf(body).filter((block) => 'type' in block && block.type === 'image');
  if (images.length > 20) yield 'A request may have at most 20 images.';
}

function* messageFaults(body: Body, i: number): Generator<string> {
  const blocks = blocksOf(body.messages[i]?.content);
  const before = blocksOf(body.messages[i - 1]?.content);
  const after = blocksOf(body.messages[i + 1]?.content);
  if (blocks.length === 0 && body.messages[i]?.role !== 'system') yield 'content may not be empty.';
  if (blocks.at(-1)?.type.endsWith('thinking')) yield 'The final block of an assistant message cannot be thinking.';
  for (const [position, block] of blocks.entries()) {
    yield* blockFaults(block);
    if (block.type === 'thinking' && block.signature !== signatureOf(block.thinking, body, i)) {
      yield 'a thinking block, or the conversation before it, was modified.';
    }
    if (
      block.type === 'tool_use' &&
      !after.some((next) => next.type === 'tool_result' && next.tool_use_id === block.id)
    ) {
      yield `tool_use ${block.id} has no tool_result in the next message.`;
    }
    if (block.type !== 'tool_result') continue;
    if (!before.some((call) => call.type === 'tool_use' && call.id === block.tool_use_id)) {
      yield `tool_result ${block.tool_use_id} has no tool_use in the message before.`;
    }
    if (blocks.slice(0, position).some(({ type }) => type !== 'tool_result'))
      yield 'tool_result blocks must come first.';
  }
}

function* blockFaults(block: Block): Generator<string> {
  if (block.type === 'text' && block.text.trim() === '') yield 'text blocks may not be empty.';
  if (block.type === 'text' && /\p{Surrogate}/u.test(block.text)) yield 'text holds half of a surrogate pair.';
  if (block.type !== 'image' || block.source.type !== 'base64') return;
  const { data, media_type } = block.source;
  if (data.length > 5 * MIB) yield 'an image exceeds 5 MB.';
  try {
    const { type = '', width, height } = imageSize(Buffer.from(data, 'base64'));
    if (!['png', 'jpg', 'gif', 'webp'].includes(type)) yield 'an image must be PNG, JPEG, GIF or WebP.';
    if (media_type !== `image/${type.replace('jpg', 'jpeg')}`) yield 'an image does not match its media type.';
    if (Math.max(width, height) > 2000) yield 'an image exceeds 2000 pixels.';
  } catch {
    yield 'an image could not be processed.';
  }
}

function* schemaFaults(schema: Record<string, unknown>): Generator<string> {
  for (const keyword of UNSUPPORTED_KEYWORDS) if (keyword in schema) yield `A schema may not use ${keyword}.`;
  if (Number(schema.minItems) > 1) yield 'minItems may only be 0 or 1.';
  if (schema.type === 'object' && schema.additionalProperties !== false) yield 'additionalProperties must be false.';
  const named = [schema.properties, schema.$defs, schema.anyOf, schema.allOf].flatMap((group) =>
    Object.values(group ?? {}),
  );
  for (const child of [...named, schema.items]) if (child) yield* schemaFaults(child as Record<string, unknown>);
}

export const MODELS = [
  'claude-opus-5-6',
  'claude-opus-5-5',
  'claude-sonnet-5-6',
  'claude-sonnet-5-5',
  'claude-haiku-5-5',
  'claude-haiku-4-5',
  'claude-fable-5-2',
];
const NEED_RETENTION = ['claude-opus-5-6', 'claude-fable-5-2'];
const BEFORE_ADAPTIVE_THINKING = ['claude-haiku-4-5'];

/** How the simulated account or gateway behaves. */
export interface Provider {
  /** False is an organisation without 30-day data retention. */
  retention?: boolean;
  /** A gateway that refuses these fields of a request, or of a tool. */
  unknownFields?: string[];
}

/** Why this model, at this provider, would answer 400. */
export function* modelFaults(body: Body, { retention = true, unknownFields = [] }: Provider): Generator<string> {
  for (const field of unknownFields) {
    if (field in body) yield `${field}: Extra inputs are not permitted`;
    const tool = (body.tools ?? []).findIndex((one) => field in one);
    if (tool >= 0) yield `tools.${tool}.custom.${field}: Extra inputs are not permitted`;
  }
  if (!retention && NEED_RETENTION.includes(body.model)) {
    yield 'In order to access this model, your organization or workspace must have data retention enabled.';
  }
  if (!BEFORE_ADAPTIVE_THINKING.includes(body.model)) return;
  if (body.thinking?.type === 'adaptive') yield 'adaptive thinking is not supported on this model';
  if (body.output_config?.effort) yield 'This model does not support the effort parameter.';
}
