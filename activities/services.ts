import { activityInfo, ApplicationFailure, Context } from '@temporalio/activity';
import { InputError, ServiceError, StepError } from '../lib/common/errors.js';
import { some } from '../lib/common/text.js';
import type { Queue } from '../lib/common/waits.js';
import type { Db, Ledger } from '../lib/ledger/ledger.js';
import { findLoop, loopOf, type LoopRecord, updateLoop } from '../lib/ledger/loops.js';
import type { Rubric } from '../lib/rubric/rubric.js';
import type { MergeContext } from '../lib/shipping/merging/train.js';
import type { Committing, LoopSpec } from '../lib/spec/spec.js';
import { environmentOf, isForForge, usedBy } from '../lib/workspace/commands/variables.js';
import type { Disk } from '../lib/workspace/disk/disk.js';
import { withGitVariables } from '../lib/workspace/git/git.js';
import type { Repository } from '../lib/workspace/git/repository.js';
import { SigningError, withRecordedSettings } from '../lib/workspace/git/sign.js';
import type { Keyring } from '../stack/control.js';
import type { StepName } from '../workflows/loop/decide.js';
import { HEARTBEAT_MS, MISSED_HEARTBEATS } from '../workflows/loop/names.js';
import { type LoopStart, startOf } from '../workflows/loop/terms.js';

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
  areChecksIdle: () => boolean;
  setupQueue: Queue;
  /** Lets the worker take another step of checks, until the result is called. */
  lendCheckSlot: () => () => void;
  /** For the loops that this worker opens, where it is not the default. */
  heartbeatMs?: number;
  /** Between two looks at a watched pull request. */
  pollMs: number;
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

/**
 * Beats on a timer and not on output: a healthy agent can be silent for minutes. A cancellation reaches an activity
 * only in the answer to a heartbeat.
 */
export async function withHeartbeat<T>(work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const { heartbeatTimeoutMs } = context.info;
  const everyMs = heartbeatTimeoutMs ? heartbeatTimeoutMs / MISSED_HEARTBEATS : HEARTBEAT_MS;
  const timer = setInterval(() => context.heartbeat(), everyMs);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

/** A worker's services, with one loop's variables in place of its own. */
interface OwnServices extends Services {
  /** Those that no command has brought since the stack started. */
  missing: [name: string, digest: string][];
}

/** Does `work` with the variables of the shell that started the loop. */
export async function withOwnVariables<T>(
  services: Services,
  spec: Pick<LoopSpec, 'variables' | 'toolchain' | 'committing'>,
  work: (own: OwnServices) => Promise<T>,
): Promise<T> {
  if (!spec.variables) return work({ ...services, missing: [] });
  const values = await services.keyring(Object.values(spec.variables));
  const env = environmentOf(spec, values, services.env);
  const missing = Object.entries(spec.variables).filter(([, digest]) => !values.has(digest));
  const lost = missing.map(([name]) => name);
  return withGitVariables(withRecordedSettings(env, lost, spec.committing), () => work({ ...services, env, missing }));
}

/** Without the variables that it began with, `gh` could speak under another login. */
export function assertHasLogin({ missing }: OwnServices): void {
  const lacking = missing.map(([name]) => name).filter(isForForge);
  if (lacking.length > 0)
    throw new InputError(
      `The stack has restarted, and lacks ${some(lacking)}. Any command from a shell that has those values brings them.`,
    );
}

/** Has the loop wait where its step needs a value that is missing. */
export async function assertHasVariables(
  { ledger, keyring, missing }: OwnServices,
  { id, spec }: LoopRecord,
  rubric: Rubric,
  step: StepName,
): Promise<void> {
  const isUsed = usedBy(spec, rubric, step);
  const lacking = missing.filter(([name]) => isUsed(name));
  if (lacking.length === 0) return;

  const digests = lacking.map(([, digest]) => digest);
  await updateLoop(ledger, id, { lacks: digests });
  // A command may have brought the values just before `lacks` was set, and so not have woken the loop.
  const values = await keyring(digests);
  if (digests.some((digest) => values.has(digest))) throw new ServiceError('Its variables have only just come.');
  throw new StepError(
    { kind: 'person' },
    "The stack has restarted, and the values of the loop's variables are kept on no disk.",
    `It needs its own ${some(
      lacking.map(([name]) => name),
      20,
    )}. Any command from a shell that has those values brings ` +
      `them, and the loop goes on. To give it your shell's values instead, use \`countersign retry ${id}\`.`,
  );
}

// What the activities of landings and plans share.

const GIT_ATTEMPTS = 3;

export function mergeContextOf(
  { ledger, disk }: Services,
  repository: Repository,
  target: string | undefined,
  committing: Committing | undefined,
): MergeContext {
  return { db: ledger, disk, repository, target, committing, signal: Context.current().cancellationSignal };
}

/** Git may fail for a moment. The ledger may be away for any time. */
export function throwIfWorthRetrying(error: unknown): void {
  Context.current().cancellationSignal.throwIfAborted();
  // Each try could put another dialog before a person who has said no.
  if (error instanceof SigningError) return;
  // What git said stays out of the history.
  if (error instanceof ServiceError || activityInfo().attempt < GIT_ATTEMPTS)
    throw ApplicationFailure.retryable('The step failed.');
}
