import * as z from 'zod';
import { BRIDGE_NAME } from '../bridge/bridge.js';
import type { Narrator } from '../monitor.js';
import { priceCall, type Prices, unpricedCall, type Usage } from '../prices.js';
import { eventIn } from '../program.js';
import type { Call } from '../registry.js';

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
const BLOCK = z.object({
  text: z.string().optional(),
  thinking: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
});
const TOOL_RESULT = z.object({
  content: z.union([z.string(), z.array(BLOCK)]).default(''),
  is_error: z.boolean().default(false),
});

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

const INIT = z.object({
  type: z.literal('system'),
  subtype: z.literal('init'),
  model: z.string(),
  mcp_servers: z.array(z.object({ name: z.string(), status: z.string() })).default([]),
});
const RETRY = z.object({
  type: z.literal('system'),
  subtype: z.literal('api_retry'),
  attempt: z.number(),
  error_status: z.number().nullish(),
});
const REPLY = z.object({ id: z.string(), model: z.string(), usage: USAGE, content: z.array(BLOCK) });
const PART = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message_start'), message: REPLY }),
  z.object({ type: z.literal('message_delta'), usage: USAGE }),
]);

/** The few events and fields that matter here. Any other line is passed over. */
const EVENT = z.discriminatedUnion('type', [
  RESULT,
  z.discriminatedUnion('subtype', [INIT, RETRY]),
  z.object({ type: z.literal('assistant'), message: REPLY }),
  z.object({ type: z.literal('user'), message: z.object({ content: z.array(TOOL_RESULT) }) }),
  z.object({ type: z.literal('stream_event'), event: PART }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({ status: z.string(), resetsAt: z.number().nullish() }),
  }),
]);

export type Result = z.infer<typeof RESULT>;

export type Event = z.infer<typeof EVENT>;

/** The model's name in a reply that Claude Code made up itself, such as an error. */
const NO_MODEL = '<synthetic>';

/** What one run of Claude Code has said so far. */
export class Events {
  result: Result | null = null;
  resetAtMs: number | null = null;
  /** The model that was asked for. Claude Code or a gateway may have another one answer. */
  model = 'claude-code';
  /** The last thing that the model wrote or called. */
  lastBlock: z.infer<typeof BLOCK> = {};
  private readonly replies: { model: string; usage: Usage }[] = [];
  private readonly replyIds = new Set<string>();

  constructor(private readonly narrator: Narrator) {}

  take(line: string): Event | undefined {
    const event = eventIn(line, EVENT);
    switch (event?.type) {
      case 'result':
        this.result = event;
        break;
      case 'system':
        if (event.subtype === 'init') this.model = event.model;
        else this.narrator.said(`The call failed (${event.error_status ?? 'no response'}), and is tried again.`);
        break;
      case 'rate_limit_event': {
        const { status, resetsAt } = event.rate_limit_info;
        this.resetAtMs = status === 'rejected' && resetsAt ? resetsAt * 1000 : null;
        break;
      }
      case 'stream_event':
        if (event.event.type === 'message_start') this.addReply(event.event.message);
        else this.endReply(event.event.usage);
        break;
      case 'assistant':
        this.addReply(event.message);
        for (const block of event.message.content) this.addBlock(block);
        break;
      case 'user':
        for (const { content, is_error } of event.message.content) this.narrator.got(textOf(content), is_error);
        break;
      case undefined:
    }
    return event;
  }

  /**
   * The run's spend: Claude Code's own total once it reports one, and until then our estimate from the usage so far. It
   * is attributed to the model that answered last. Null before the first call.
   */
  spend(prices: Prices): Call | null {
    const { result, replies } = this;
    const model = replies.at(-1)?.model ?? this.model;
    if (!result) {
      const calls = replies.map((reply) =>
        priceCall(prices.has(reply.model) ? reply.model : this.model, reply.usage, prices),
      );
      return calls.length > 0 ? sumOf(model, calls) : null;
    }
    const calls = Object.values(result.modelUsage ?? {}).map((usage) => ({
      ...unpricedCall(model),
      inputTokens: usage.inputTokens ?? 0,
      outputTokens: usage.outputTokens ?? 0,
      cacheReadTokens: usage.cacheReadInputTokens ?? 0,
      cacheWriteTokens: usage.cacheCreationInputTokens ?? 0,
    }));
    return { ...sumOf(model, calls), costUsd: result.total_cost_usd ?? null };
  }

  private addReply({ id, model, usage }: z.infer<typeof REPLY>): void {
    if (model === NO_MODEL || this.replyIds.has(id)) return;
    this.replyIds.add(id);
    this.replies.push({ model, usage });
    this.narrator.answeredBy(model);
  }

  private endReply({ output_tokens }: Usage): void {
    const reply = this.replies.at(-1);
    if (reply) reply.usage = { ...reply.usage, output_tokens };
  }

  private addBlock(block: z.infer<typeof BLOCK>): void {
    this.lastBlock = block;
    if (block.name) this.narrator.called(block.name.replace(`mcp__${BRIDGE_NAME}__`, ''), block.input);
    else this.narrator.said(block.text ?? block.thinking ?? '');
  }
}

function textOf(content: z.infer<typeof TOOL_RESULT>['content']): string {
  return typeof content === 'string' ? content : content.map(({ text }) => text ?? '').join('\n');
}

function sumOf(model: string, calls: Call[]): Call {
  const total = (field: Exclude<keyof Call, 'model'>): number =>
    calls.reduce((sum, call) => sum + (call[field] ?? 0), 0);
  return {
    model,
    inputTokens: total('inputTokens'),
    outputTokens: total('outputTokens'),
    cacheReadTokens: total('cacheReadTokens'),
    cacheWriteTokens: total('cacheWriteTokens'),
    costUsd: calls.some(({ costUsd }) => costUsd === null) ? null : total('costUsd'),
  };
}
