import type { Conversation } from '../ledger/journal.js';
import type { Call } from '../types/call.js';
import type { Memory } from './memory.js';

export interface Pages {
  lists: Record<string, unknown[]>;
  calls: Call[];
}

/** What the ledger would keep of a step, for work outside any loop. `store` is called after each change. */
export class Notebook implements Memory {
  constructor(
    private readonly pages: Pages = { lists: {}, calls: [] },
    private readonly store: (pages: Pages) => void = () => undefined,
  ) {}

  get calls(): Call[] {
    return this.pages.calls;
  }

  async read(conversation: Conversation): Promise<unknown[]> {
    return [...(this.pages.lists[nameOf(conversation)] ?? [])];
  }

  async add(conversation: Conversation, _at: number, entry: unknown): Promise<void> {
    this.addTurn(conversation, entry);
  }

  /** Either may be missing. They are stored together. */
  addTurn(conversation: Conversation, entry: unknown, call?: Call): void {
    if (entry !== undefined) (this.pages.lists[nameOf(conversation)] ??= []).push(entry);
    if (call) this.pages.calls.push(call);
    this.store(this.pages);
  }
}

function nameOf({ role, panelist = 0, part = 'turns' }: Conversation): string {
  return JSON.stringify([role, panelist, part]);
}
