import { addLog } from '../ledger/journal.js';
import { type Lease, underLease } from '../ledger/lease.js';
import type { Db, Ledger } from '../ledger/ledger.js';
import { updateLoop } from '../ledger/loops.js';
import type { LogEntry } from '../views/log.js';

const FLUSH_MS = 200;

/** What an attempt logs. It goes into the ledger with the attempt's next write or, for a follower's sake, soon. */
export class StepLog {
  private entries: LogEntry[] = [];
  private action: string | null = null;
  private timer: NodeJS.Timeout | undefined;
  private flushing = Promise.resolve();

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

  /** Hands over what is not stored yet, as a write for a transaction that may be run more than once. */
  async take(): Promise<(db: Db) => Promise<void>> {
    const write = this.takeNow();
    await this.flushing;
    return write;
  }

  private takeNow(): (db: Db) => Promise<void> {
    const { entries, action, lease } = this;
    this.entries = [];
    this.action = null;
    clearTimeout(this.timer);
    this.timer = undefined;
    return async (db) => {
      for (const entry of entries) await addLog(db, lease.loopId, entry);
      if (action !== null) await updateLoop(db, lease.loopId, { stepAction: action });
    };
  }

  private flushSoon(): void {
    this.timer ??= setTimeout(() => {
      const write = this.takeNow();
      // Whatever stops this write also stops the attempt's next one, which reports it.
      this.flushing = this.flushing.then(() => underLease(this.ledger, this.lease, write)).catch(() => undefined);
    }, FLUSH_MS).unref();
  }
}
