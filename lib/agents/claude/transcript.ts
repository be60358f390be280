import type Anthropic from '@anthropic-ai/sdk';
import { clip } from '../../common/text.js';
import type { Journal } from '../agent.js';
import { paragraphs } from '../prompts/prompt.js';
import type { Call } from '../registry.js';
import type { ToolResult } from '../tools/tool.js';
import type { Reply } from './reply.js';
import type { Turn } from './request.js';

export type Entry =
  /** `opening` is a hash of the prompt and tools. The reply's thinking is valid only with those. */
  | ({ kind: 'reply'; opening: string } & Reply)
  /** The result of one call that may have changed files. It is stored with a checkpoint, so the call never runs again. */
  | { kind: 'finished'; result: ToolResult }
  /** Our turn: the results of the reply's tool calls, and any note. */
  | { kind: 'results'; content: Anthropic.ContentBlockParam[] }
  /** Starts a new conversation. The writer's earlier edits are kept. */
  | { kind: 'restart'; why: 'overflow' | 'unusable' | 'rejected' | 'new-prompt'; edited?: string[] };

export type Restart = Extract<Entry, { kind: 'restart' }>;
type ReplyEntry = Extract<Entry, { kind: 'reply' }>;

/** A step's conversations across all of its attempts, stored in the journal. */
export class Transcript {
  private constructor(
    private readonly journal: Journal,
    private readonly entries: Entry[],
  ) {}

  static async load(journal: Journal): Promise<Transcript> {
    return new Transcript(journal, [...((await journal.load()) as Entry[])]);
  }

  async add(entry: Entry, call?: Call): Promise<void> {
    // Logged first, so that the text is stored together with the turn.
    if (entry.kind !== 'finished') await this.journal.log(render(entry));
    await this.journal.save({ entry, checkpoint: entry.kind === 'finished', ...(call && { call }) });
    this.entries.push(entry);
  }

  /** The present conversation, after its prompt. */
  get turns(): Turn[] {
    return this.present.flatMap((entry): Turn[] => {
      if (entry.kind === 'restart' || entry.kind === 'finished') return [];
      const content = withoutLastThoughts(entry.content);
      return content.length === 0 ? [] : [{ role: entry.kind === 'reply' ? 'assistant' : 'user', content }];
    });
  }

  /** The replies of the present conversation. */
  get replies(): ReplyEntry[] {
    return this.present.filter((entry) => entry.kind === 'reply');
  }

  /** Counts the replies of earlier conversations too. */
  get totalReplyCount(): number {
    return this.entries.filter((entry) => entry.kind === 'reply').length;
  }

  get overflows(): number {
    return this.entries.filter((entry) => entry.kind === 'restart' && entry.why === 'overflow').length;
  }

  /** A reply that is paid for and not yet acted on. */
  get pending(): Reply | null {
    const last = this.entries.findLast((entry) => entry.kind !== 'finished');
    return last?.kind === 'reply' ? last : null;
  }

  /** The result of one of the pending reply's calls, where an earlier attempt has run it. */
  resultOf(callId: string): ToolResult | undefined {
    const sinceReply = this.entries.slice(this.entries.findLastIndex((entry) => entry.kind === 'reply'));
    const results = sinceReply.flatMap((entry) => (entry.kind === 'finished' ? [entry.result] : []));
    return results.find(({ tool_use_id }) => tool_use_id === callId);
  }

  /** The files that the writer had changed when the present conversation began. */
  get editedBefore(): string[] {
    return this.entries.findLast((entry) => entry.kind === 'restart')?.edited ?? [];
  }

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  private get present(): Entry[] {
    const lastRestart = this.entries.findLastIndex((entry) => entry.kind === 'restart');
    return this.entries.slice(lastRestart + 1);
  }
}

/** The API refuses a turn that ends in thinking, as a reply that was cut off can. */
function withoutLastThoughts(content: Anthropic.ContentBlockParam[]): Anthropic.ContentBlockParam[] {
  const last = content.findLastIndex(({ type }) => type !== 'thinking' && type !== 'redacted_thinking');
  return content.slice(0, last + 1);
}

export function toolCalls({ content }: Reply): Anthropic.ToolUseBlockParam[] {
  return content.filter((block) => block.type === 'tool_use');
}

export function textOf({ content }: Reply): string {
  return content.map((block) => (block.type === 'text' ? block.text : '')).join('');
}

const RESTARTS = {
  overflow: "It outgrew the model's context.",
  unusable: 'Its last reply could not be used.',
  rejected: 'The provider would not take it back.',
  'new-prompt': 'The prompt has changed since it began.',
};

function render(entry: Exclude<Entry, { kind: 'finished' }>): string {
  if (entry.kind === 'restart') return `## The conversation ends\n\n${RESTARTS[entry.why]}`;
  const blocks = entry.content.map(renderBlock);
  if (entry.kind === 'results') return paragraphs('## Results', ...blocks);
  return paragraphs(`## Reply (${entry.stopReason}) from ${entry.model}`, ...blocks, entry.refusal ?? null);
}

function renderBlock(block: Anthropic.ContentBlockParam): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'thinking') return block.thinking.trim() && `(thinking) ${block.thinking.trim()}`;
  if (block.type === 'tool_use') return `> ${block.name} ${clip(JSON.stringify(block.input), 2000)}`;
  if (block.type !== 'tool_result' || typeof block.content !== 'string') return '';
  return `${block.is_error ? 'Error: ' : ''}${clip(block.content, 2000)}`;
}
