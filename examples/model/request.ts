import { type Block, blocksOf, textOf } from './blocks.js';
import type { Body, ModelRequest } from './types.js';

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
