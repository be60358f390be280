import type { Logger } from 'pino';
import type { Disk } from '../lib/disk/disk.js';
import type { Ledger } from '../lib/ledger/ledger.js';
import { cacheInUse } from '../lib/ledger/prune.js';
import { poll } from './chore.js';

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
