import { createHash } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import type { Body, ModelRequest, Usage } from './types.js';

// Reads a request to the scripted model, and simulates the prompt cache.

const ROLES = {
  writer: 'writer',
  reviewer: 'reviewer',
  'policy reviewer': 'policy',
  planner: 'split',
  architect: 'plan',
} as const;

/** Reads what a script wants to know out of a request's prompts. */
export function describe(body: Body): Omit<ModelRequest, 'usage' | 'raw' | 'headers' | 'signal'> {
  const system = textOf(blocksOf(body.system));
  const opening = blocksOf(body.messages.find(({ role }) => role === 'user')?.content);
  const prompt = textOf(opening);
  const title =
    /You are the (writer|reviewer|policy reviewer|planner|architect) in a review loop/.exec(system)?.[1] ?? 'writer';
  const role = ROLES[title as keyof typeof ROLES];
  // Take the first match for the round and the last for the ids, so that neither comes from a draft in between.
  const round = role === 'writer' ? /^This is round (\d+) of/m.exec(prompt)?.[1] : undefined;
  const ids = [...prompt.matchAll(/one verdict for each of these ids: (.*)$/gm)].at(-1)?.[1];
  const latest = body.messages.slice(body.messages.findLastIndex((message) => message.role === 'assistant') + 1);
  return {
    role,
    model: body.model,
    turn: body.messages.filter((message) => message.role === 'assistant').length,
    round: Number(round ?? 0),
    system,
    prompt,
    itemIds: ids?.split(', ') ?? [],
    images: imagesOf(opening),
    tools: (body.tools ?? []).flatMap((tool) =>
      'name' in tool && !('defer_loading' in tool && tool.defer_loading) ? [tool.name] : [],
    ),
    results: latest
      .flatMap(({ content }) => blocksOf(content))
      .filter((block) => block.type === 'tool_result')
      .map(({ content = '', is_error = false }) => ({
        text: typeof content === 'string' ? content : textOf(content),
        isError: is_error,
      })),
    body,
  };
}

function imagesOf(blocks: Block[]): ModelRequest['images'] {
  return blocks.flatMap((block, i) => {
    if (block.type !== 'image' || block.source.type !== 'base64') return [];
    const label = /^Evidence ("(?:[^"\\]|\\.)*")/.exec(textOf(blocks.slice(Math.max(0, i - 1), i)))?.[1];
    const content = Buffer.from(block.source.data, 'base64');
    return [{ name: JSON.parse(label ?? '""') as string, mediaType: block.source.media_type, content }];
  });
}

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

/** How many blocks before a mark the API looks for an entry. */
const LOOKBACK = 20;

const MINUTE_MS = 60_000;

function lifetimeMsOf(block: object): number {
  const { cache_control: mark } = block as { cache_control?: Anthropic.CacheControlEphemeral };
  return (mark?.ttl === '1h' ? 60 : 5) * MINUTE_MS;
}

/**
 * Simulates the prompt cache: a mark stores the prefix that ends at it, or renews that entry. Entries have no minimum size.
 */
export class PromptCache {
  /** When each entry expires. */
  private readonly stored = new Map<string, number>();

  constructor(private readonly nowMs: () => number = Date.now) {}

  /** Splits a request's input tokens into cached and new. Call `store` if the request is then served. */
  look(body: Body): { usage: Usage; store: () => void } {
    let key = body.model;
    let total = 0;
    const prefixes = sequenceOf(body).map((block, index) => {
      key = hash(key, block);
      total += tokensOf(block);
      return { key, tokens: total, index, marked: isCacheMark(block), lifetimeMs: lifetimeMsOf(block) };
    });
    const marks = prefixes.filter(
      ({ marked, index }) => marked || (isCacheMark(body) && index === prefixes.length - 1),
    );
    const inReach = (index: number): boolean =>
      marks.some((mark) => index <= mark.index && index > mark.index - LOOKBACK);
    const isStored = (one: string): boolean => (this.stored.get(one) ?? 0) > this.nowMs();
    const read = prefixes.findLast((prefix) => isStored(prefix.key) && inReach(prefix.index))?.tokens ?? 0;
    const cached = marks.at(-1)?.tokens ?? 0;
    const forAnHour = marks.findLast(({ lifetimeMs }) => lifetimeMs > 5 * MINUTE_MS)?.tokens ?? 0;
    const written = { cacheWriteTokens: cached - read, ...(forAnHour > read && { hourTokens: forAnHour - read }) };
    return {
      usage: { inputTokens: total - cached, outputTokens: 0, cacheReadTokens: read, ...written },
      store: () => marks.forEach((mark) => this.stored.set(mark.key, this.nowMs() + mark.lifetimeMs)),
    };
  }
}
