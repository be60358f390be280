import { activityInfo, ApplicationFailure, Context } from '@temporalio/activity';
import { redactor } from '../lib/commands/secrets.js';
import { messageOf, ServiceError, StepError } from '../lib/common/errors.js';
import { clip } from '../lib/common/text.js';
import { diskFull, saysDiskIsFull } from '../lib/disk/room.js';
import { addEvent, countEvents } from '../lib/ledger/events.js';
import { type Lease, Superseded, underLease } from '../lib/ledger/lease.js';
import { type Db, LedgerFull } from '../lib/ledger/ledger.js';
import type { StepName } from '../lib/loop/decide.js';
import { FAILURES } from '../lib/loop/names.js';
import type { Services } from './services.js';

/** What of an attempt its failure needs. */
interface Failing {
  services: Services;
  lease: Lease;
  step: StepName;
  round: number;
  progress: number;
  signal: AbortSignal;
  save<T>(work: (db: Db) => Promise<T>): Promise<T>;
}

const ATTEMPTS = 3;
/** For an overloaded provider or a broken connection: about half a minute in all. */
const TRANSIENT_ATTEMPTS = 6;
/** Attempts that died with their worker. They have an allowance of their own. */
const CRASHES = 20;

function stepKey(): string {
  const { workflowExecution, activityId } = activityInfo();
  return `${workflowExecution?.runId}/${activityId}/`;
}

export async function guardAgainstCrashes({ services, lease }: Failing): Promise<void> {
  const earlier = activityInfo().attempt - 1;
  if (earlier <= CRASHES) return;
  // An attempt that died with its worker has recorded no failure.
  const recordedFailures = await countEvents(services.ledger, lease.loopId, stepKey());
  if (earlier - recordedFailures <= CRASHES) return;
  throw new StepError(
    { kind: 'person' },
    `The worker has died over ${CRASHES} times in this step. Its log may say why.`,
  );
}

/** Records why an attempt failed, and gives the error that tells Temporal whether to try again. */
export async function failAttempt(attempt: Failing, error: unknown): Promise<unknown> {
  if (attempt.signal.aborted) return attempt.signal.reason;
  // Neither is the step's fault, so neither counts as a failed attempt.
  if (error instanceof Superseded || (error instanceof ServiceError && !(error instanceof LedgerFull)))
    return ApplicationFailure.retryable(error.message, error.name);

  const { recovery, message, detail } = asStepError(error);
  const { lease, step, round, progress, services } = attempt;
  const key = `${stepKey()}${progress}/`;
  const record = async (db: Db): Promise<number> => {
    const body = { step, round, message, detail: clip(redactor(services.env)(detail), 4000) };
    await addEvent(db, lease.loopId, { kind: 'attempt-failed', ...body }, key);
    return countEvents(db, lease.loopId, key);
  };
  // A full ledger may have room for this one row, though not for the attempt's logs.
  const failures = await (error instanceof LedgerFull
    ? underLease(services.ledger, lease, record)
    : attempt.save(record));
  if (recovery.kind === 'limit') return ApplicationFailure.nonRetryable(message, FAILURES.limit, recovery.resetAtMs);
  if (recovery.kind !== 'retry') return ApplicationFailure.nonRetryable(message, FAILURES[recovery.kind]);
  if (failures >= (recovery.transient ? TRANSIENT_ATTEMPTS : ATTEMPTS))
    return ApplicationFailure.nonRetryable(message, FAILURES.person);
  return ApplicationFailure.create({ message, type: 'FailedAttempt', nextRetryDelay: 1000 * 2 ** (failures - 1) });
}

function asStepError(error: unknown): StepError {
  if (error instanceof StepError) return error;
  if (error instanceof LedgerFull) return new StepError({ kind: 'person' }, LedgerFull.advice, error.detail);
  const detail = messageOf(error);
  if (saysDiskIsFull(detail)) return diskFull(detail);
  Context.current().log.error('A step failed unexpectedly', { error });
  return new StepError({ kind: 'retry' }, 'The step failed unexpectedly.', detail);
}
