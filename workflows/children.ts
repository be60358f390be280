import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { condition, continueAsNew, defineSignal, executeChild, setHandler, startChild } from '@temporalio/workflow';
import { isHistoryLong } from './history.js';
import { LOOP_CHANGED_SIGNAL, WORKFLOW } from './loop/names.js';
import type { LoopStart } from './loop/terms.js';
import type { reviewLoop } from './review-loop.js';

// A loop may wait days for a person, so it outlives its parent. Only the ledger cancels it.
const OUTLIVES_PARENT = { parentClosePolicy: 'ABANDON', cancellationType: 'ABANDON' } as const;

/** Runs loops as children, until each has ended in any way. How it ended is then read from the ledger. */
export async function runLoops(loops: LoopStart[]): Promise<void> {
  await Promise.allSettled(
    loops.map((loop) => executeChild<typeof reviewLoop>(WORKFLOW, { ...loop, ...OUTLIVES_PARENT })),
  );
}

/** Starts a loop as a child, unless it runs already. */
export async function startLoop(loop: LoopStart): Promise<void> {
  try {
    await startChild<typeof reviewLoop>(WORKFLOW, { ...loop, ...OUTLIVES_PARENT });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

/**
 * For a wait that no child's result ends: a loop may stop for a person, or go on under another id. The ledger signals
 * the parent then.
 */
export class LoopChanges {
  private hasChanged = false;

  constructor() {
    setHandler(defineSignal(LOOP_CHANGED_SIGNAL), () => void (this.hasChanged = true));
  }

  /** Resolves at a change since it last did, or after that time. */
  async orAfter(timeoutMs: number): Promise<void> {
    await condition(() => this.hasChanged, timeoutMs, { summary: 'Until the next poll' });
    this.hasChanged = false;
  }

  /** Looks now and after each change, until `look` gives something. */
  async until<T>(look: () => Promise<T | null>): Promise<T> {
    for (;;) {
      this.hasChanged = false;
      const found = await look();
      if (found !== null) return found;
      await condition(() => this.hasChanged);
      await continueAsNewIfLong();
    }
  }
}

/** A parent has no state to carry over: what it has settled is in the ledger. */
export async function continueAsNewIfLong(): Promise<void> {
  if (isHistoryLong()) await continueAsNew();
}
