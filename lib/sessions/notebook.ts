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

  async read(name: string): Promise<unknown[]> {
    return [...(this.pages.lists[name] ?? [])];
  }

  async add(name: string, _at: number, entry: unknown): Promise<void> {
    this.addTurn(name, entry);
  }

  /** Either may be missing. They are stored together. */
  addTurn(name: string, entry: unknown, call?: Call): void {
    if (entry !== undefined) (this.pages.lists[name] ??= []).push(entry);
    if (call) this.pages.calls.push(call);
    this.store(this.pages);
  }
}
