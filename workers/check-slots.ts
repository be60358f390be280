import { EventEmitter, once } from 'node:events';
import type { ActivitySlotInfo, CustomSlotSupplier, SlotPermit, WorkerTuner } from '@temporalio/worker';

/** Each step that waits still heartbeats, and holds a little memory. */
const MAX_LENT = 500;

/**
 * Says when a worker takes another step from the queue of checks. It takes as many as it can run, and leaves the rest
 * to other workers. A step that only waits, as for git, lends its slot meanwhile.
 */
export class CheckSlots implements CustomSlotSupplier<ActivitySlotInfo> {
  readonly type = 'custom';
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private taken = 0;
  private lent = 0;

  constructor(private readonly size: number) {}

  /** Lasts until the result is called. */
  readonly lend = (): (() => void) => {
    this.lent++;
    this.changes.emit('free');
    return () => {
      this.lent--;
    };
  };

  async reserveSlot(_context: unknown, signal: AbortSignal): Promise<SlotPermit> {
    for (;;) {
      const permit = this.tryReserveSlot();
      if (permit) return permit;
      await once(this.changes, 'free', { signal });
    }
  }

  tryReserveSlot(): SlotPermit | null {
    if (this.taken >= this.size + Math.min(this.lent, MAX_LENT)) return null;
    this.taken++;
    return {};
  }

  markSlotUsed(): void {}

  releaseSlot(): void {
    this.taken--;
    this.changes.emit('free');
  }

  /** For a worker that runs activities alone. */
  tuner(): WorkerTuner {
    const unused = { type: 'fixed-size', numSlots: 2 } as const;
    return {
      activityTaskSlotSupplier: this,
      workflowTaskSlotSupplier: unused,
      localActivityTaskSlotSupplier: unused,
      nexusTaskSlotSupplier: unused,
    };
  }
}
