import { parseDuration } from '../lib/common/duration.js';
import { InputError } from '../lib/common/errors.js';
import { cacheInUse, pruneLoops } from '../lib/ledger/prune.js';
import type { Connection } from './connection.js';

/** A cache is rebuilt when it is needed again, so it goes whatever the age asked for. The hour spares a running `check`. */
const CACHE_GRACE_MS = 3_600_000;

export interface Pruned {
  loops: number;
  workspaces: number;
  cached: number;
}

/** Frees this machine's caches, and the bulk of closed loops in the ledger. Nothing of an open loop goes. */
export async function prune(connection: Connection, olderThan: string): Promise<Pruned> {
  const ageMs = /^0[a-z]*$/.test(olderThan) ? 0 : parseDuration(olderThan);
  if (ageMs === null) throw new InputError(`--older-than must be a duration such as 30d, or 0. It is "${olderThan}".`);
  const { disk } = connection;
  const ledger = await connection.ledger();
  const beforeMs = Date.now() - ageMs;
  return {
    loops: await ledger.transaction((db) => pruneLoops(db, new Date(beforeMs))),
    workspaces: await disk.clearAbandoned(),
    cached: await disk.clearCache(Date.now() - CACHE_GRACE_MS, await cacheInUse(ledger)),
  };
}
