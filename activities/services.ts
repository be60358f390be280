import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import type { Queue } from '../lib/common/waits.js';
import type { Disk } from '../lib/disk/disk.js';
import type { Db, Ledger } from '../lib/ledger/ledger.js';
import { findLoop, loopOf, type LoopRecord } from '../lib/ledger/loops.js';
import { type LoopStart, startOf } from '../lib/loop/terms.js';
import type { Keyring } from '../lib/stack/keyring.js';

/** What a worker hands its activities. There is no Temporal client among it. */
export interface Services {
  ledger: Ledger;
  disk: Disk;
  /** Where model credentials, and the variables that commands may see, come from. */
  env: NodeJS.ProcessEnv;
  keyring: Keyring;
  /** Whether only trusted callers reach Temporal. */
  trustsSignals: boolean;
  /** Whether the namespace has our search attributes. */
  hasSearchAttributes: () => Promise<boolean>;
  /** Bounds the checks that run at once, since one gate may start several. */
  checkQueue: Queue;
  setupQueue: Queue;
  /** Lets the worker take another step of checks, until the result is called. */
  lendCheckSlot: () => () => void;
  /** For the loops that this worker opens, where it is not the default. */
  heartbeatMs?: number;
}

/** A loop, a landing or a plan is the workflow of its id, so no payload can make an activity work on another. */
export function currentWorkflowId(): string {
  return activityInfo().workflowExecution?.workflowId ?? '';
}

export async function currentLoop(db: Db): Promise<LoopRecord> {
  const loop = await findLoop(db, currentWorkflowId());
  if (loop) return loop;
  throw ApplicationFailure.nonRetryable(
    'The ledger has no such loop. Loops are started through the CLI or the library.',
  );
}

/** How a parent starts a loop that has been recorded for it. Null where that has begun or ended. */
export async function startOfChild({ ledger, hasSearchAttributes }: Services, id: string): Promise<LoopStart | null> {
  const loop = await loopOf(ledger, id);
  return loop.open && loop.awaitsStart && loop.parent === currentWorkflowId()
    ? startOf(loop, await hasSearchAttributes())
    : null;
}
