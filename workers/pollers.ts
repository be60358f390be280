import { hostname } from 'node:os';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { Ledger, listen } from '../lib/ledger/ledger.js';
import { takeDue } from '../lib/ledger/outbox.js';
import { cacheInUse } from '../lib/ledger/prune.js';
import { watchedPaths } from '../lib/ledger/rubrics.js';
import { isCheckoutGone } from '../lib/rubric/identity.js';
import { isReadableHere, RubricFileReader } from '../lib/rubric/load.js';
import { observe } from '../lib/rubric/observe.js';
import { sendMessage } from '../lib/temporal/hand-over.js';
import type { Disk } from '../lib/workspace/disk/disk.js';

// What a worker looks for by itself: messages for Temporal, edited rubrics, and unused caches.

export interface Poller {
  /** Runs it again as soon as it is free. */
  wake(): void;
  stop(): Promise<void>;
}

const AFTER_FAILURE_MS = 5000;

/** Repeats some work, never two at once, and outlives its failures. */
export function poll(name: string, everyMs: number, log: Logger, work: () => Promise<void>): Poller {
  let stopped = false;
  let woken = false;
  let interrupt = (): void => undefined;
  const rest = (ms: number): Promise<void> =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  const done = (async () => {
    while (!stopped) {
      woken = false;
      let restMs = everyMs;
      await work().catch((error: unknown) => {
        log.warn({ error }, `Could not ${name}`);
        restMs = Math.min(everyMs, AFTER_FAILURE_MS);
      });
      if (!woken && !stopped) await rest(restMs);
    }
  })();
  return {
    wake() {
      woken = true;
      interrupt();
    },
    stop() {
      stopped = true;
      interrupt();
      return done;
    },
  };
}

const BATCH = 50;
const HOLD_MS = 5000;

/** Hands to Temporal what the ledger says must be sent. Any worker may. */
export function sendOutbox(ledger: Ledger, client: Client, taskQueue: string, log: Logger): () => Promise<void> {
  const poller = poll('send the outbox', 1000, log, async () => {
    const due = await takeDue(ledger, { count: BATCH, holdMs: HOLD_MS });
    if (due.length === BATCH) poller.wake();
    // One after the other, so that a loop gets its acts in the order in which they were made.
    for (const message of due)
      await sendMessage(ledger, client, taskQueue, message).catch((error: unknown) =>
        log.warn({ error }, 'Could not send a message'),
      );
  });
  const unlisten = listen(ledger.url, 'countersign_outbox', () => poller.wake());
  return async () => {
    await Promise.all([poller.stop(), unlisten()]);
  };
}

interface Seen {
  version: string;
  /** The content and the standing that were last reported to the ledger. */
  reported: string | null;
}

/** Polls, since editors, `git switch` and network folders all defeat file events in their own ways. */
export function watchRubrics(ledger: Ledger, log: Logger): () => Promise<void> {
  const files = new RubricFileReader();
  let seen = new Map<string, Seen>();
  const poller = poll('watch rubrics', 1000, log, async () => {
    const now = new Map<string, Seen>();
    for (const { path, standingKey, expected } of await watchedPaths(ledger, hostname())) {
      // A checkout that is gone is reported too, so that its edit is withdrawn.
      if (!isReadableHere(path, expected) && !(expected && (await isCheckoutGone(ledger, path)))) continue;
      const last = seen.get(path);
      const reading = await files.read(path);
      // Content has to be seen twice running, so that a file caught in mid-save pauses nothing.
      const steady = reading.version === last?.version;
      const report = `${reading.version} ${standingKey}`;
      if (steady && report !== last.reported) await ledger.transaction((db) => observe(db, reading));
      now.set(path, { version: reading.version, reported: steady ? report : null });
    }
    seen = now;
    files.keepOnly(new Set(now.keys()));
  });
  return () => poller.stop();
}

const HOUR_MS = 3_600_000;
/** Long enough for Monday's loops to find Friday's `setup`. */
const UNUSED_MS = 4 * 24 * HOUR_MS;

/** Each new commit leaves a tree in the cache, and `prune` reaches only the disk of the machine that it is run on. */
export function tidyCache(ledger: Ledger, disk: Disk, log: Logger): () => Promise<void> {
  const poller = poll('clear the cache', HOUR_MS, log, async () => {
    const removed = await disk.clearCache(Date.now() - UNUSED_MS, await cacheInUse(ledger));
    if (removed > 0) log.info({ removed }, 'Cleared unused trees from the cache');
  });
  return () => poller.stop();
}
