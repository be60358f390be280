import { z } from 'zod';
import { clip } from '../../core/text.js';
import type { Call } from '../agent.js';
import { priceCall, type Prices, unpricedCall, type Usage } from '../prices.js';

const count = z.number().nullish();
const USAGE = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
});
const BLOCK = z.object({ text: z.string().optional(), name: z.string().optional(), input: z.unknown().optional() });

const RESULT = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().nullish(),
  errors: z.array(z.string()).nullish(),
  structured_output: z.unknown().optional(),
  api_error: z.string().nullish(),
  api_error_status: z.number().nullish(),
  total_cost_usd: z.number().nullish(),
  usage: USAGE.nullish(),
});

/** The few events and fields that matter here. Any other line is passed over. */
const EVENT = z.discriminatedUnion('type', [
  RESULT,
  z.object({ type: z.literal('system'), subtype: z.literal('init'), model: z.string() }),
  z.object({
    type: z.literal('assistant'),
    message: z.object({ id: z.string(), content: z.array(BLOCK), usage: USAGE }),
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
  readonly log: string[] = [];
  private readonly usages = new Map<string, Usage>();

  take(line: string): void {
    const event = EVENT.safeParse(jsonOf(line)).data;
    if (event?.type === 'result') this.result = event;
    if (event?.type === 'system') this.model = event.model;
    if (event?.type === 'rate_limit_event') {
      const { status, resetsAt } = event.rate_limit_info;
      this.resetAtMs = status === 'rejected' && resetsAt ? resetsAt * 1000 : null;
    }
    if (event?.type !== 'assistant') return;
    this.usages.set(event.message.id, event.message.usage);
    for (const { text, name, input } of event.message.content) {
      if (text) this.log.push(text);
      if (name) this.log.push(`> ${name} ${clip(JSON.stringify(input ?? {}), 2000)}`);
    }
  }

  /** Claude Code's own figure or, for a run that was killed before it gave one, ours for the usage seen. */
  spend(prices: Prices): Call[] {
    const { result, model } = this;
    if (result) return [{ ...priceCall(model, result.usage ?? {}, prices), costUsd: result.total_cost_usd ?? null }];
    return this.usages.size > 0
      ? [...this.usages.values()].map((usage) => priceCall(model, usage, prices))
      : [unpricedCall(model)];
  }
}

function jsonOf(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return null;
  }
}
