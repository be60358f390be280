import type Anthropic from '@anthropic-ai/sdk';
import type { Effort } from '../../spec/spec.js';
import type { JsonSchema } from '../answers.js';

// Builds a request to the Messages API.

/** Thinking counts toward it, and a verdict on a long rubric must fit. */
const MAX_TOKENS = 64_000;

export interface Turn {
  role: 'user' | 'assistant';
  content: Anthropic.ContentBlockParam[];
}

export interface Question {
  system: string;
  tools: Anthropic.Tool[];
  /** Null for a writer. */
  schema: JsonSchema | null;
  effort: Effort | null;
  turns: Turn[];
  mayUseTools: boolean;
  /** Whether a tool may take longer than the five minutes for which the cache otherwise keeps a prompt. */
  hasSlowTools?: boolean;
}

/** The extras that a question has a use for. */
export function extrasFor({ schema, effort, hasSlowTools }: Question): Extra[] {
  const extras: Extra[] = ['thinking', schema ? 'format' : 'eagerInput'];
  if (effort) extras.push('effort');
  if (hasSlowTools) extras.push('longCache');
  return extras;
}

export function paramsOf(model: string, question: Question, extras: Extra[]): Anthropic.MessageCreateParamsStreaming {
  const { system, schema, effort, turns, mayUseTools } = question;
  // Mark the last two user turns for the cache. The newer mark writes an entry, and the older one finds the previous
  // call's entry, however many blocks were added since. The first turn's mark keeps it warm for a second reading.
  const marked = [turns[0], ...turns.filter(({ role }) => role === 'user').slice(-2)];
  const mark: Anthropic.CacheControlEphemeral = {
    type: 'ephemeral',
    ...(extras.includes('longCache') && { ttl: '1h' }),
  };
  // Without it, the API sends nothing until the whole of a tool's input is written.
  const eager = extras.includes('eagerInput') && { eager_input_streaming: true };
  const tools = question.tools.map((tool) => ({ ...tool, ...eager }));
  const output: Anthropic.OutputConfig = {
    ...(schema && extras.includes('format') && { format: { type: 'json_schema', schema } }),
    ...(extras.includes('effort') && { effort }),
  };
  return {
    model,
    stream: true,
    max_tokens: MAX_TOKENS,
    system: [{ type: 'text', text: system, cache_control: mark }],
    messages: turns.map((turn) => (marked.includes(turn) ? withCacheMark(turn, mark) : turn)),
    ...(tools.length > 0 && { tools }),
    ...(tools.length > 0 && !mayUseTools && { tool_choice: { type: 'none' } }),
    // What the model says between tool calls arrives as thinking, which by default is blank.
    ...(extras.includes('thinking') && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(Object.keys(output).length > 0 && { output_config: output }),
  };
}

function withCacheMark({ role, content }: Turn, mark: Anthropic.CacheControlEphemeral): Turn {
  return {
    role,
    content: content.map((block, i) => (i === content.length - 1 ? { ...block, cache_control: mark } : block)),
  };
}

/** The parts of a request that some gateways and older models refuse, and that a step can do without. */
export const EXTRAS = {
  format: {
    refusal: /output_config(?!\.effort)|output_format|structured.output|json_schema/i,
    loss: 'output_config.format, so only the prompt asks for the JSON',
  },
  effort: {
    refusal: /output_config(?!\.format)|effort/i,
    loss: 'output_config.effort, so it works at its own default effort',
  },
  thinking: {
    refusal: /thinking(?!.{0,2}block)/i,
    loss: 'adaptive thinking, so the log may show no narration',
  },
  longCache: {
    refusal: /\bttl\b/,
    loss: 'a prompt cache of an hour, so the prompt is paid for again after a long check',
  },
  eagerInput: {
    refusal: /eager_input_streaming/,
    loss: 'eager_input_streaming, so a large edit may be silent for longer than COUNTERSIGN_MODEL_SILENCE',
  },
};

export type Extra = keyof typeof EXTRAS;

/** Which of the `sent` extras a provider's error message complains about. */
export function refusedExtras(said: string, sent: Extra[]): Extra[] {
  // The error is about one message, such as a thinking block with a stale signature, and not about an extra.
  const isAboutMessage = /messages[.[]\d/.test(said) && !said.includes('cache_control');
  return isAboutMessage ? [] : sent.filter((extra) => EXTRAS[extra].refusal.test(said));
}
