import type { Conversation } from '../ledger/journal.js';
import type { Call } from '../types/call.js';
import type { Memory } from './memory.js';

export interface Remembered {
  lists: Record<string, unknown[]>;
  calls: Call[];
}

/** What the ledger would keep of a step, for work outside any loop. `store` is called after each change. */
export class LocalMemory implements Memory {
  constructor(
    private readonly remembered: Remembered = { lists: {}, calls: [] },
    private readonly store: (remembered: Remembered) => void = () => undefined,
  ) {}

  get calls(): Call[] {
    return this.remembered.calls;
  }

  async read(conversation: Conversation): Promise<unknown[]> {
    return [...(this.remembered.lists[nameOf(conversation)] ?? [])];
  }

  async add(conversation: Conversation, _at: number, entry: unknown): Promise<void> {
    this.addTurn(conversation, entry);
  }

  /** Either may be missing. They are stored together. */
  addTurn(conversation: Conversation, entry: unknown, call?: Call): void {
    if (entry !== undefined) (this.remembered.lists[nameOf(conversation)] ??= []).push(entry);
    if (call) this.remembered.calls.push(call);
    this.store(this.remembered);
  }
}

function nameOf({ role, panelist = 0, part = 'turns' }: Conversation): string {
  return JSON.stringify([role, panelist, part]);
}
