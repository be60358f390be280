import { type Ledger, listen } from '../lib/ledger/ledger.js';
import { idsAtRest } from '../lib/ledger/list-loops.js';

const POLL_MS = 1000;

type Notice = { kind: string; loopId: string };
type Waiter = { resolve: () => void; reject: (error: unknown) => void };

/** One connection, and one query at a time, however many loops are followed. */
export class Watcher {
  private readonly sleepers = new Map<(notice: Notice) => boolean, () => void>();
  private readonly waiters = new Map<string, Waiter[]>();
  /** Awaited loops that may have come to rest since they were last asked about. */
  private readonly toAskAbout = new Set<string>();
  private unlisten: (() => Promise<void>) | undefined;
  private polling = false;

  constructor(private readonly ledger: Ledger) {}

  /** Resolves at the next event that matches, or within a second. Ask before reading, or an event can slip between. */
  next(matches: (notice: Notice) => boolean): Promise<void> {
    this.unlisten ??= listen(this.ledger.url, 'countersign_events', (payload) => {
      const [kind = '', loopId = ''] = payload.split(' ');
      if (kind === 'status' && this.waiters.has(loopId)) this.toAskAbout.add(loopId);
      for (const [wanted, wake] of this.sleepers) if (wanted({ kind, loopId })) wake();
    });
    return new Promise((resolve) => {
      // A function of its own, since two callers may pass the same `matches`.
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
    const done = new Promise<void>((resolve, reject) => {
      this.waiters.set(id, [...(this.waiters.get(id) ?? []), { resolve, reject }]);
    });
    this.toAskAbout.add(id);
    if (!this.polling) void this.poll();
    return done;
  }

  /** With thousands of waiters, asking about all of them at each event would keep Postgres busy. */
  private async poll(): Promise<void> {
    this.polling = true;
    let sweptMs = Date.now();
    while (this.waiters.size > 0) {
      const changed = this.next(({ kind }) => kind === 'status');
      const isSweepDue = Date.now() - sweptMs >= POLL_MS;
      if (isSweepDue) sweptMs = Date.now();
      const asked = [...(isSweepDue ? this.waiters.keys() : this.toAskAbout)];
      this.toAskAbout.clear();
      await this.settleRested(asked);
      if (this.waiters.size > 0) await changed;
    }
    this.polling = false;
  }

  private async settleRested(ids: string[]): Promise<void> {
    // A waiter that is added during the query may have acted since, so it waits for the next one.
    const asked = new Map(ids.map((id) => [id, this.waiters.get(id) ?? []]));
    const take = (id: string): Waiter[] => {
      const answered = asked.get(id) ?? [];
      const later = this.waiters.get(id)?.slice(answered.length) ?? [];
      if (later.length > 0) this.waiters.set(id, later);
      else this.waiters.delete(id);
      return answered;
    };
    try {
      const rested = ids.length > 0 ? await idsAtRest(this.ledger, ids) : [];
      for (const { resolve } of rested.flatMap(take)) resolve();
    } catch (error) {
      for (const { reject } of ids.flatMap(take)) reject(error);
    }
  }

  async close(): Promise<void> {
    for (const wake of this.sleepers.values()) wake();
    await this.unlisten?.();
  }
}
