import type { Journal } from '../agents/agent.js';
import { StepError } from '../common/errors.js';
import type { Call } from '../types/call.js';
import { formatUsd } from '../views/wording.js';

/** For an agent that works outside any loop. It lasts as long as the process. */
export class MemoryJournal implements Journal {
  private readonly entries: unknown[] = [];
  private readonly calls: Call[] = [];

  constructor(
    private readonly budgetUsd: number,
    private readonly tell: (text: string) => void,
  ) {}

  /** Null when the cost of any call is not known. */
  get costUsd(): number | null {
    return this.calls.some(({ costUsd }) => costUsd === null) ? null : this.knownUsd;
  }

  private get knownUsd(): number {
    return this.calls.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
  }

  async load(): Promise<unknown[]> {
    return [...this.entries];
  }

  async beforeCall(): Promise<number> {
    if (this.knownUsd < this.budgetUsd) return this.budgetUsd - this.knownUsd;
    throw new StepError({ kind: 'budget' }, `${formatUsd(this.knownUsd)} of ${formatUsd(this.budgetUsd)} is spent.`);
  }

  async save({ call, entry }: Parameters<Journal['save']>[0]): Promise<void> {
    if (call) this.calls.push(call);
    if (entry !== undefined) this.entries.push(entry);
  }

  announce(action: string): void {
    this.tell(action);
  }

  async warn(text: string): Promise<void> {
    this.tell(`warning: ${text}`);
  }

  // Nothing outlasts a crash here, and nobody reads a log.
  async estimate(): Promise<void> {}
  async log(): Promise<void> {}
}
