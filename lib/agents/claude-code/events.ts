import * as z from 'zod';
import { clip } from '../../common/text.js';
import type { Call } from '../../types/call.js';
import { priceCall, type Prices, unpricedCall, type Usage } from '../prices.js';

/** The tool through which Claude Code takes an answer that has a schema. */
export const ANSWER_TOOL = 'StructuredOutput';

const count = z.number().nullish();
const USAGE = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
});
const MODEL_USAGE = z.object({
  inputTokens: count,
  outputTokens: count,
  cacheReadInputTokens: count,
  cacheCreationInputTokens: count,
});
const BLOCK = z.object({ text: z.string().optional(), name: z.string().optional(), input: z.unknown().optional() });

const RESULT = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  stop_reason: z.string().nullish(),
  result: z.string().nullish(),
  errors: z.array(z.string()).nullish(),
  structured_output: z.unknown().optional(),
  api_error: z.string().nullish(),
  api_error_status: z.number().nullish(),
  total_cost_usd: z.number().nullish(),
  modelUsage: z.record(z.string(), MODEL_USAGE).nullish(),
});

/** The few events and fields that matter here. Any other line is passed over. */
const EVENT = z.discriminatedUnion('type', [
  RESULT,
  z.object({ type: z.literal('system'), subtype: z.literal('init'), model: z.string() }),
  z.object({ type: z.literal('assistant'), message: z.object({ content: z.array(BLOCK) }) }),
  z.object({
    type: z.literal('stream_event'),
    event: z.discriminatedUnion('type', [
      z.object({ type: z.literal('message_start'), message: z.object({ usage: USAGE }) }),
      z.object({ type: z.literal('message_delta'), usage: USAGE }),
    ]),
  }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({ status: z.string(), resetsAt: z.number().nullish() }),
  }),
]);

export type Result = z.infer<typeof RESULT>;

/** What one run of Claude Code has said so far. */
export class Events {
  result: Result | null = null;
  resetAtMs: number | null = null;
  model = 'claude-code';
  /** The last thing that the model wrote or called. */
  lastBlock: z.infer<typeof BLOCK> = {};
  readonly log: string[] = [];
  private readonly usages: Usage[] = [];

  /** Says whether the line told of more spend. */
  take(line: string): boolean {
    const event = EVENT.safeParse(jsonOf(line)).data;
    if (event?.type === 'result') this.result = event;
    if (event?.type === 'system') this.model = event.model;
    if (event?.type === 'rate_limit_event') {
      const { status, resetsAt } = event.rate_limit_info;
      this.resetAtMs = status === 'rejected' && resetsAt ? resetsAt * 1000 : null;
    }
    if (event?.type === 'stream_event') {
      if (event.event.type === 'message_start') this.usages.push(event.event.message.usage);
      else this.usages.push({ ...this.usages.pop(), output_tokens: event.event.usage.output_tokens });
    }
    if (event?.type !== 'assistant') return event?.type === 'stream_event';
    for (const block of event.message.content) {
      this.lastBlock = block;
      if (block.text) this.log.push(block.text);
      if (block.name) this.log.push(`> ${block.name} ${clip(JSON.stringify(block.input ?? {}), 2000)}`);
    }
    return false;
  }

  /** Claude Code's own figure or, until it has given one, ours for the usage seen. Null before the first call. */
  spend(prices: Prices): Call | null {
    const { result, model, usages } = this;
    if (!result) return usages.length > 0 ? priceCall(model, totalOf(usages), prices) : null;
    const call = { ...unpricedCall(model), costUsd: result.total_cost_usd ?? null };
    for (const usage of Object.values(result.modelUsage ?? {})) {
      call.inputTokens += usage.inputTokens ?? 0;
      call.outputTokens += usage.outputTokens ?? 0;
      call.cacheReadTokens += usage.cacheReadInputTokens ?? 0;
      call.cacheWriteTokens += usage.cacheCreationInputTokens ?? 0;
    }
    return call;
  }
}

function totalOf(usages: Usage[]): Usage {
  const fields = USAGE.keyof().options;
  return Object.fromEntries(
    fields.map((field) => [field, usages.reduce((sum, usage) => sum + (usage[field] ?? 0), 0)]),
  );
}

function jsonOf(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return null;
  }
}
