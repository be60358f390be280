import pLimit from 'p-limit';
import { StepError, Superseded } from '../common/errors.js';
import type { Call } from '../types/call.js';
import type { Journal } from './agent.js';

/** Saves what a program has spent while it runs, and stops it once the loop may spend no more. */
export class Meter {
  private readonly overdrawn = new AbortController();
  private readonly inOrder = pLimit(1);

  constructor(private readonly journal: Journal) {}

  /** Aborted, with the error to throw, when the budget is spent or the loop is cancelled. */
  get stop(): AbortSignal {
    return this.overdrawn.signal;
  }

  /** Saved in order, so that an old estimate never replaces a newer one. Failures are ignored: another will follow. */
  estimate(call: Call): void {
    void this.inOrder(() => this.journal.estimate(call)).catch(() => undefined);
  }

  /** Call it before the program's next model call. A rate limit that another loop has hit does not stop this run. */
  checkBudget(): void {
    void this.inOrder(() => this.journal.beforeCall()).catch((error: unknown) => {
      const isOver = error instanceof StepError ? error.recovery.kind === 'budget' : error instanceof Superseded;
      if (isOver) this.overdrawn.abort(error);
    });
  }

  async close(call: Call | null): Promise<void> {
    await this.inOrder(() => call && this.journal.save({ call }));
  }
}
