import type Anthropic from '@anthropic-ai/sdk';
import type { Call } from '../../types/call.js';
import type { Journal } from '../agent.js';
import type { JsonSchema } from '../answers.js';
import { loadPrices, priceCall, type Usage } from '../prices.js';
import { createClient } from './client.js';
import { outgrewContext, stepErrorOf } from './errors.js';

/** Thinking counts toward it, and a verdict on a long rubric must fit. */
const MAX_TOKENS = 64_000;
const CACHED = { cache_control: { type: 'ephemeral' } } as const;

export interface Turn {
  role: 'user' | 'assistant';
  content: Anthropic.ContentBlockParam[];
}

export interface Question {
  system: string;
  tools: Anthropic.Tool[];
  schema: JsonSchema | null;
  turns: Turn[];
  mayUseTools: boolean;
}

export interface Reply {
  content: Anthropic.ContentBlockParam[];
  stopReason: Anthropic.StopReason;
}

/** One call. It saves the spend of a call that fails; the caller saves that of a reply, together with the reply. */
export type Model = (question: Question, signal: AbortSignal) => Promise<{ reply: Reply; call: Call } | 'too-long'>;

export async function connectModel(model: string, env: NodeJS.ProcessEnv, journal: Journal): Promise<Model> {
  const client = createClient(env);
  const prices = await loadPrices(env);
  return async (question, signal) => {
    let usage: Usage | undefined;
    try {
      const stream = client.messages.stream(paramsOf(model, question), { signal });
      stream.on('streamEvent', (_event, snapshot) => (usage = snapshot.usage));
      const message = await stream.finalMessage();
      if (!message.stop_reason) throw new Error('The stream ended before the reply did.');
      const reply = { content: message.content.flatMap(returnable), stopReason: message.stop_reason };
      return { reply, call: priceCall(model, message.usage, prices) };
    } catch (error) {
      if (usage) await journal.save({ call: priceCall(model, usage, prices) });
      signal.throwIfAborted();
      if (outgrewContext(error)) return 'too-long';
      throw stepErrorOf(error, model, client.apiKey ?? client.authToken ?? '');
    }
  };
}

function paramsOf(
  model: string,
  { system, tools, schema, turns, mayUseTools }: Question,
): Anthropic.MessageStreamParams {
  // The newest mark writes the cache. The one before it reads the last call's entry, however many blocks came since.
  const marked = turns.filter(({ role }) => role === 'user').slice(-2);
  return {
    model,
    max_tokens: MAX_TOKENS,
    system: [{ type: 'text', text: system, ...CACHED }],
    messages: turns.map((turn) => (marked.includes(turn) ? withCacheMark(turn) : turn)),
    ...(tools.length > 0 && { tools }),
    ...(tools.length > 0 && !mayUseTools && { tool_choice: { type: 'none' } }),
    ...(schema && { output_config: { format: { type: 'json_schema', schema } } }),
  };
}

function withCacheMark({ role, content }: Turn): Turn {
  return { role, content: content.map((block, i) => (i === content.length - 1 ? { ...block, ...CACHED } : block)) };
}

/** A block as the API takes it back. It refuses blank text, and thinking that was cut before its signature. */
function returnable(block: Anthropic.ContentBlock): Anthropic.ContentBlockParam[] {
  switch (block.type) {
    case 'text':
      return block.text.trim() ? [{ type: 'text', text: block.text }] : [];
    case 'tool_use':
      return [{ type: 'tool_use', id: block.id, name: block.name, input: block.input }];
    case 'thinking':
      return block.signature ? [block] : [];
    case 'redacted_thinking':
      return [block];
    default:
      return [];
  }
}
