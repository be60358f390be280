import { InputError } from '../lib/common/errors.js';
import { parseDuration } from '../lib/common/text.js';
import { Ledger } from '../lib/ledger/ledger.js';
import { migrate } from '../lib/ledger/migrate.js';
import { cacheInUse, pruneLoops } from '../lib/ledger/prune.js';
import type { Connection } from './connection.js';

interface StackStatus {
  temporal: { address: string; pid: number | null };
  ui: { url: string | null };
  postgres: { pid: number | null };
  worker: { pid: number | null };
}

/** A long poll lasts a minute, so a worker that lives has been seen within this. */
const SEEN_WITHIN_MS = 70_000;

export async function up(connection: Connection): Promise<StackStatus> {
  const { temporal, ui, postgres, worker } = await connection.refreshStack();
  await connection.open();
  await warnIfNoWorker(connection);
  return {
    temporal: { address: temporal.address, pid: temporal.pid },
    ui,
    postgres: { pid: postgres.pid },
    worker: { pid: worker?.pid ?? null },
  };
}

export async function hasWorker(connection: Connection): Promise<boolean> {
  const { taskQueue } = connection.settings;
  const { stack } = await connection.open();
  if (stack.worker?.taskQueue === taskQueue) return true;
  const { workflowService, options } = await connection.temporal();
  const { pollers } = await workflowService.describeTaskQueue({
    namespace: options.namespace,
    taskQueue: { name: taskQueue },
  });
  return pollers.some(({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < SEEN_WITHIN_MS);
}

const asked = new WeakSet<Connection>();

export async function warnIfNoWorker(connection: Connection): Promise<void> {
  if (asked.has(connection)) return;
  asked.add(connection);
  if (await hasWorker(connection)) return;
  connection.progress(
    `No worker is running on the task queue "${connection.settings.taskQueue}". Loops wait until \`countersign worker\` starts one.`,
  );
}

/** Resolves to the migrations that were applied. An outside ledger needs no Temporal for it, so none is started. */
export async function migrateLedger(connection: Connection): Promise<string[]> {
  const { databaseUrl } = connection.settings;
  if (!databaseUrl) return (await connection.open()).migrated;
  const ledger = new Ledger(databaseUrl, { patienceMs: 0 });
  return migrate(ledger).finally(() => ledger.close());
}

/** A cache is rebuilt when it is needed again, so it goes whatever the age asked for. The hour spares a running `check`. */
const CACHE_GRACE_MS = 3_600_000;

interface Pruned {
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
