import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import type { Narrator } from '../monitor.js';
import { eventIn } from '../program.js';

// Reads what Codex reports: its event stream and its session file.

/** `input_tokens` includes the tokens that were read from the cache and written to it. */
const USAGE = z.object({
  input_tokens: z.number(),
  cached_input_tokens: z.number().default(0),
  cache_write_input_tokens: z.number().default(0),
  output_tokens: z.number(),
});

const SAID = z.object({ message: z.string() });
const ITEM = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['agent_message', 'reasoning']), text: z.string() }),
  z.object({ type: z.literal('error'), message: z.string() }),
  z.object({
    type: z.literal('mcp_tool_call'),
    tool: z.string(),
    arguments: z.unknown(),
    status: z.string(),
    result: z.object({ content: z.array(z.object({ text: z.string().default('') })) }).nullish(),
    error: SAID.nullish(),
  }),
]);

/** The few events and fields of `codex exec --json` that matter here. Any other line is passed over. */
const EVENT = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['item.started', 'item.completed']), item: ITEM }),
  z.object({ type: z.literal('turn.completed'), usage: USAGE }),
  z.object({ type: z.literal('turn.failed'), error: SAID }),
  z.object({ type: z.literal('error'), message: z.string() }),
]);

type Usage = z.infer<typeof USAGE>;

/** What one run of Codex has said so far. */
export class Events {
  /** Set once it has finished. */
  usage: Usage | null = null;
  /** Why it stopped, where it failed. */
  failure: string | null = null;
  /** The error that Codex is retrying after. The next event of another kind clears it. */
  retrying: string | null = null;
  /** What the model said after its last tool call. */
  lastMessage = '';
  /** The model that the provider has put in place of the one asked for. */
  reroutedTo: string | null = null;

  constructor(private readonly narrator: Narrator) {}

  take(line: string): void {
    const event = eventIn(line, EVENT);
    if (!event) return;
    this.retrying = event.type === 'error' ? event.message : null;
    if (event.type === 'error') this.narrator.said(event.message);
    if (event.type === 'turn.completed') this.usage = event.usage;
    if (event.type === 'turn.failed') this.failure = event.error.message;
    if (event.type === 'item.completed') this.complete(event.item);
    if (event.type === 'item.started' && event.item.type === 'mcp_tool_call') {
      this.lastMessage = '';
      this.narrator.called(event.item.tool, event.item.arguments);
    }
  }

  private complete(item: z.infer<typeof ITEM>): void {
    if (item.type === 'mcp_tool_call') {
      const result = item.result?.content.map(({ text }) => text).join('\n');
      this.narrator.got(result ?? item.error?.message ?? '', item.status !== 'completed');
    } else if (item.type === 'error') {
      this.reroutedTo = /^model rerouted: \S+ -> (\S+)/.exec(item.message)?.[1] ?? this.reroutedTo;
      this.narrator.said(item.message);
    } else {
      if (item.type === 'agent_message') this.lastMessage = item.text;
      this.narrator.said(item.text);
    }
  }
}

const RECORD = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('token_usage_record'),
    payload: z.object({ model: z.string(), thread_token_usage: USAGE }),
  }),
  z.object({ type: z.literal('response_item'), payload: z.object({ type: z.string().endsWith('_call') }) }),
]);

/**
 * Follows the file in which Codex records its session. That file has the model and the usage after each call. The event
 * stream never names the model, and gives the usage only after a successful run.
 */
export class Rollout {
  model: string | null = null;
  /** Of the whole run so far. */
  usage: Usage | null = null;
  /** The replies that called a tool, and so led to another. */
  toolTurns = 0;
  private hasCalled = false;
  private file: string | undefined;
  private readBytes = 0;

  constructor(private readonly codexHome: string) {}

  /** Reads the new lines, and returns whether the usage has changed. Calls must not overlap. */
  async catchUp(): Promise<boolean> {
    const before = this.usage;
    for (const line of await this.newLines()) {
      const record = eventIn(line, RECORD);
      if (record?.type === 'response_item') this.hasCalled = true;
      if (record?.type !== 'token_usage_record') continue;
      this.model = record.payload.model;
      this.usage = record.payload.thread_token_usage;
      if (this.hasCalled) this.toolTurns++;
      this.hasCalled = false;
    }
    return this.usage !== before;
  }

  private async newLines(): Promise<string[]> {
    const folder = join(this.codexHome, 'sessions');
    this.file ??= (await readdir(folder, { recursive: true }).catch(() => [])).find((name) => name.endsWith('.jsonl'));
    if (!this.file) return [];
    const added = await buffer(createReadStream(join(folder, this.file), { start: this.readBytes })).catch(() => null);
    const whole = added?.subarray(0, added.lastIndexOf('\n') + 1);
    this.readBytes += whole?.length ?? 0;
    return whole?.toString().split('\n') ?? [];
  }
}
