import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { eventIn } from '../program.js';
import { USAGE, type Usage } from './events.js';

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
