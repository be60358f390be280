import type { Delay } from '../../common/delay.js';
import type { Waits } from '../../common/waits.js';
import { type Lease, saveDelay } from '../../ledger/lease.js';
import type { Db, Ledger } from '../../ledger/ledger.js';
import { type Progress, saveProgress } from '../../ledger/progress.js';
import type { LogEntry } from '../../views/loop.js';

// What a follower sees of an attempt while it works.

const FLUSH_MS = 200;

/** What an attempt logs. It goes into the ledger with the attempt's next write or, for a follower's sake, soon. */
export class StepLog {
  private entries: LogEntry[] = [];
  private action: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private flushing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly ledger: Ledger,
    private readonly lease: Lease,
    private readonly round: number,
  ) {}

  readonly add = (name: string, text: string): void => {
    this.entries.push({ round: this.round, name, text });
    this.flushSoon();
  };

  /** Only the latest is kept. */
  announce(action: string): void {
    this.action = action;
    this.flushSoon();
  }

  /** Hands over what is not stored yet. */
  async take(): Promise<Progress> {
    const taken = this.takeNow();
    await this.flushing;
    return taken;
  }

  private takeNow(): Progress {
    const { entries, action } = this;
    this.entries = [];
    this.action = undefined;
    clearTimeout(this.timer);
    this.timer = undefined;
    return { logs: entries, action };
  }

  private flushSoon(): void {
    this.timer ??= setTimeout(() => {
      const taken = this.takeNow();
      // Whatever stops this write also stops the attempt's next one, which reports it.
      this.flushing = this.flushing.then(() => saveProgress(this.ledger, this.lease, taken)).catch(() => undefined);
    }, FLUSH_MS).unref();
  }
}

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
