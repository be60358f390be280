import { createHash } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import type { Body } from './types.js';

export type Block = Anthropic.ContentBlockParam;

export function blocksOf(content: string | Block[] | undefined): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
}

export function textOf(blocks: { type: string; text?: string }[]): string {
  return blocks.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n\n');
}

/** Everything that the model reads, in the order in which the API caches it. */
export function sequenceOf({ tools = [], system, messages }: Body): object[] {
  return [...tools, ...blocksOf(system), ...messages.flatMap(({ content }) => blocksOf(content))];
}

export function isCacheMark(block: object): boolean {
  return 'cache_control' in block && Boolean(block.cache_control);
}

/** A hash of JSON values that ignores their cache marks. */
export function hash(...values: unknown[]): string {
  const json = JSON.stringify(values, (key, value: unknown) => (key === 'cache_control' ? undefined : value));
  return createHash('sha256').update(json).digest('base64');
}

/** Binds thinking to its text and to the conversation that it was part of. It needs no state, so a server can restart. */
export function signatureOf(thinking: string, { model, messages }: Body, position: number): string {
  const before = messages.slice(0, position).map(({ content }) => blocksOf(content));
  return hash(model, before, thinking);
}

export function tokensOf(block: object): number {
  if ('type' in block && block.type === 'image') return 1500;
  return Math.ceil(JSON.stringify({ ...block, cache_control: undefined }).length / 4);
}
