import type { Delay } from '../common/delay.js';
import type { Waits } from '../common/waits.js';
import { type Lease, saveDelay } from '../ledger/lease.js';
import type { Db } from '../ledger/ledger.js';

/** Most waits are over sooner, and cost nothing. */
const NOTICED_AFTER_MS = 250;
/** These need none of the machine's check slots, so another step may use this one's. */
const LEAVES_SLOT_FREE: Delay[] = ['git', 'setup', 'base'];

/** Keeps the ledger told of what holds an attempt up. */
export class StepWaits implements Waits {
  private readonly noticed = new Set<{ delay: Delay; since: Date }>();
  private saving = Promise.resolve();

  constructor(
    private readonly db: Db,
    private readonly lease: Lease,
    readonly signal: AbortSignal,
    /** Gives the step's slot up until the result is called. */
    private readonly lendSlot: (() => () => void) | null,
  ) {}

  begin(delay: Delay): () => void {
    const wait = { delay, since: new Date() };
    let takeSlotBack: (() => void) | undefined;
    const timer = setTimeout(() => {
      if (LEAVES_SLOT_FREE.includes(delay)) takeSlotBack = this.lendSlot?.();
      this.noticed.add(wait);
      this.saveLatest();
    }, NOTICED_AFTER_MS);
    return () => {
      clearTimeout(timer);
      if (!this.noticed.delete(wait)) return;
      takeSlotBack?.();
      this.saveLatest();
    };
  }

  /** The attempt is over, so the loop waits for a worker to take its next one. */
  finish(): void {
    this.noticed.add({ delay: 'worker', since: new Date() });
    this.saveLatest();
  }

  private saveLatest(): void {
    const latest = [...this.noticed].at(-1) ?? null;
    // It is only for show, so it neither holds the step up nor fails it.
    this.saving = this.saving.then(() => saveDelay(this.db, this.lease, latest)).catch(() => undefined);
  }
}
