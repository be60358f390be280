import { activityInfo, ApplicationFailure, Context } from '@temporalio/activity';
import { redactor, secretsAmong } from '../lib/commands/secrets.js';
import { isTransient, messageOf, ServiceError, StepError, Superseded } from '../lib/common/errors.js';
import { clip } from '../lib/common/text.js';
import { diskFull, saysDiskIsFull } from '../lib/disk/room.js';
import { addFailure, countFailures, type Lease, underLease } from '../lib/ledger/lease.js';
import { type Db, LedgerFull } from '../lib/ledger/ledger.js';
import { hasCalled } from '../lib/ledger/spend.js';
import type { StepName } from '../lib/loop/decide.js';
import { FAILURES } from '../lib/loop/names.js';
import { type Rubric, variablesListedIn } from '../lib/types/rubric.js';
import type { Services } from './services.js';

/** What of an attempt its failure needs. */
interface Failing {
  services: Services;
  rubric: Rubric;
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
/** After those, the loop waits as at a limit, and holds no slot of a worker. */
const OUTAGE_PAUSE_MS = 30_000;
/** Attempts that died with their worker. They have an allowance of their own. */
const CRASHES = 20;

/** Names this activity, across all its attempts. */
export function stepKey(): string {
  const { workflowExecution, activityId } = activityInfo();
  return `${workflowExecution?.runId}/${activityId}`;
}

export async function guardAgainstCrashes({ services, lease }: Failing): Promise<void> {
  const earlier = activityInfo().attempt - 1;
  if (earlier <= CRASHES) return;
  // An attempt that died with its worker has recorded no failure.
  const recordedFailures = await countFailures(services.ledger, { loopId: lease.loopId, step: stepKey() });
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
  if (recovery.kind === 'retry' || recovery.kind === 'person') attempt.services.disk.cache.distrust();
  const { lease, step, round, progress, services } = attempt;
  const which = { loopId: lease.loopId, step: stepKey(), attempt: activityInfo().attempt, progress };
  const redact = redactor(services.env, secretsAmong(services.env, variablesListedIn(attempt.rubric)));
  const record = (db: Db): Promise<number> =>
    addFailure(db, which, { step, round, message, detail: clip(redact(detail), 4000) });
  // A full ledger may have room for this one row, though not for the attempt's logs.
  const failures = await (error instanceof LedgerFull
    ? underLease(services.ledger, lease, record)
    : attempt.save(record));
  if (recovery.kind === 'limit') return ApplicationFailure.nonRetryable(message, FAILURES.limit, recovery.resetAtMs);
  if (recovery.kind === 'person' || recovery.kind === 'budget')
    return ApplicationFailure.nonRetryable(message, FAILURES[recovery.kind]);
  if (failures >= (isTransient(recovery) ? TRANSIENT_ATTEMPTS : ATTEMPTS)) {
    // An address that has never answered is more likely wrong than away.
    const willPass =
      recovery.kind === 'outage' && (recovery.cause === 'provider' || (await hasCalled(services.ledger, lease.loopId)));
    return willPass
      ? ApplicationFailure.nonRetryable(message, FAILURES.limit, Date.now() + OUTAGE_PAUSE_MS)
      : ApplicationFailure.nonRetryable(message, FAILURES.person);
  }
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
