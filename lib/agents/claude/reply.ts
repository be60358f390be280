import type Anthropic from '@anthropic-ai/sdk';
import { clip } from '../../common/text.js';
import type { Usage } from '../prices.js';

export interface Reply {
  content: Anthropic.ContentBlockParam[];
  stopReason: Anthropic.StopReason;
  /** The model that answered, and its reason if it declined. */
  model?: string;
  refusal?: string;
}

/** Wraps a tool call's input that is not valid JSON, because the API accepts only an object in later requests. */
const INVALID_JSON = 'INVALID_JSON';
const CHARS_PER_TOKEN = 4;

/**
 * Assembles a reply from its stream. Eagerly streamed tool input may be invalid JSON, and the SDK's own helper would
 * either complete it silently or throw away the whole reply.
 */
export class ReplyReader {
  /** Null until the reply has begun. */
  usage: Usage | null = null;
  private outputChars = 0;
  private stop: Anthropic.RawMessageDeltaEvent['delta'] | null = null;
  private readonly blocks = new Map<number, { block: Anthropic.ContentBlock; json: string }>();

  /** `model` is the one that was asked for, until the stream names another. */
  constructor(public model: string) {}

  take(event: Anthropic.RawMessageStreamEvent): void {
    if (event.type === 'message_start') {
      this.model = event.message.model || this.model;
      this.usage = { ...event.message.usage };
    } else if (event.type === 'content_block_start') {
      this.blocks.set(event.index, { block: { ...event.content_block }, json: '' });
    } else if (event.type === 'content_block_delta') {
      this.extend(event);
      this.estimateOutput(event);
    } else if (event.type === 'message_delta') {
      // The counts are totals, and one that is null has not changed.
      const counts = Object.entries(event.usage).filter(([, count]) => count !== null);
      this.usage = { ...this.usage, ...Object.fromEntries(counts) };
      this.stop = event.delta;
    }
  }

  /** Throws where the stream has not said why it stopped. */
  reply(): Reply {
    const { stop, model } = this;
    if (!stop?.stop_reason) throw new Error('The stream ended before the reply did.');
    const content = [...this.blocks.values()].flatMap(({ block, json }) => returnable(block, json));
    const refusal = stop.stop_reason === 'refusal' && { refusal: describeRefusal(stop.stop_details) };
    return { content, stopReason: stop.stop_reason, model, ...refusal };
  }

  /**
   * The provider reports output tokens only at the end, but also bills a reply that breaks off. So keep an estimate.
   */
  private estimateOutput({ delta }: Anthropic.RawContentBlockDeltaEvent): void {
    if (delta.type === 'input_json_delta') this.outputChars += delta.partial_json.length;
    if (delta.type === 'text_delta') this.outputChars += delta.text.length;
    if (delta.type === 'thinking_delta') this.outputChars += delta.thinking.length;
    const tokens = Math.max(this.usage?.output_tokens ?? 0, Math.ceil(this.outputChars / CHARS_PER_TOKEN));
    if (this.usage) this.usage = { ...this.usage, output_tokens: tokens };
  }

  private extend({ index, delta }: Anthropic.RawContentBlockDeltaEvent): void {
    const open = this.blocks.get(index);
    if (!open) return;
    const { block } = open;
    if (delta.type === 'input_json_delta') open.json += delta.partial_json;
    if (delta.type === 'text_delta' && block.type === 'text') block.text += delta.text;
    if (delta.type === 'thinking_delta' && block.type === 'thinking') block.thinking += delta.thinking;
    if (delta.type === 'signature_delta' && block.type === 'thinking') block.signature = delta.signature;
  }
}

export function hasInvalidInput({ input }: Anthropic.ToolUseBlockParam): boolean {
  return typeof input === 'object' && input !== null && INVALID_JSON in input;
}

/** Converts a block for use in the next request. The API refuses blank text, and thinking without a signature. */
function returnable(block: Anthropic.ContentBlock, json: string): Anthropic.ContentBlockParam[] {
  switch (block.type) {
    case 'text':
      return block.text.trim() ? [{ type: 'text', text: block.text }] : [];
    case 'tool_use':
      return [{ type: 'tool_use', id: block.id, name: block.name, input: json ? inputOf(json) : block.input }];
    case 'thinking':
      return block.signature ? [block] : [];
    case 'redacted_thinking':
      return [block];
    default:
      return [];
  }
}

function inputOf(json: string): unknown {
  const invalid = { [INVALID_JSON]: clip(json, 2000) };
  try {
    return json.trimStart().startsWith('{') ? JSON.parse(json) : invalid;
  } catch {
    return invalid;
  }
}

function describeRefusal(details: Anthropic.RefusalStopDetails | null): string {
  const category = details?.category ? `Category: ${details.category}.` : 'The provider named no category.';
  return `${category} ${details?.explanation ?? ''}`.trim();
}
