import type { Ledger } from '../lib/ledger/ledger.js';
import { listen } from '../lib/ledger/listen.js';
import { idsAtRest } from '../lib/ledger/loops.js';

const POLL_MS = 1000;

type Notice = { kind: string; loopId: string };

/** One connection, and one query at a time, however many loops are followed. */
export class Watcher {
  private readonly sleepers = new Map<(notice: Notice) => boolean, () => void>();
  private readonly waiters = new Set<{ id: string; resolve: () => void; reject: (error: unknown) => void }>();
  private unlisten: (() => Promise<void>) | undefined;
  private polling = false;

  constructor(private readonly ledger: Ledger) {}

  /** Resolves at the next event that matches, or within a second. Ask before reading, or an event can slip between. */
  next(matches: (notice: Notice) => boolean): Promise<void> {
    this.unlisten ??= listen(this.ledger.url, 'countersign_events', (payload) => {
      const [kind = '', loopId = ''] = payload.split(' ');
      for (const [wanted, wake] of this.sleepers) if (wanted({ kind, loopId })) wake();
    });
    return new Promise((resolve) => {
      const key = (notice: Notice): boolean => matches(notice);
      const wake = (): void => {
        clearTimeout(timer);
        this.sleepers.delete(key);
        resolve();
      };
      const timer = setTimeout(wake, POLL_MS);
      this.sleepers.set(key, wake);
    });
  }

  /** Resolves when the loop has ended or needs a person. */
  atRest(id: string): Promise<void> {
    const done = new Promise<void>((resolve, reject) => this.waiters.add({ id, resolve, reject }));
    if (!this.polling) void this.poll();
    return done;
  }

  private async poll(): Promise<void> {
    this.polling = true;
    while (this.waiters.size > 0) {
      const changed = this.next(({ kind }) => kind === 'status');
      const asked = [...this.waiters];
      try {
        const rested = new Set(
          await idsAtRest(
            this.ledger,
            asked.map(({ id }) => id),
          ),
        );
        for (const waiter of asked) if (rested.has(waiter.id) && this.waiters.delete(waiter)) waiter.resolve();
      } catch (error) {
        for (const waiter of asked) if (this.waiters.delete(waiter)) waiter.reject(error);
      }
      if (this.waiters.size > 0) await changed;
    }
    this.polling = false;
  }

  async close(): Promise<void> {
    for (const wake of this.sleepers.values()) wake();
    await this.unlisten?.();
  }
}
