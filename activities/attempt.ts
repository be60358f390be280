import { activityInfo, ApplicationFailure, Context } from '@temporalio/activity';
import type { AgentStep } from '../lib/agents/sessions/journal.js';
import { StepLog, StepWaits } from '../lib/agents/sessions/progress.js';
import { isTransient, messageOf, ServiceError, StepError, Superseded } from '../lib/common/errors.js';
import { clip } from '../lib/common/text.js';
import { type Harness, openHarness } from '../lib/judging/gate/harness.js';
import type { DraftToJudge } from '../lib/judging/judge.js';
import { summarize } from '../lib/judging/verdicts/summarize.js';
import type { Verdicts } from '../lib/judging/verdicts/verdict.js';
import { barOf } from '../lib/ledger/bars.js';
import { draftOf, findWrite, ignoredIn, withContent } from '../lib/ledger/drafts.js';
import { settleEarlyReview } from '../lib/ledger/early-review.js';
import { addEvent } from '../lib/ledger/events.js';
import { addFailure, countFailures, type Lease, takeLease } from '../lib/ledger/lease.js';
import { type Db, LedgerFull } from '../lib/ledger/ledger.js';
import { type LoopRecord, rubricMoveOf, saveSandbox } from '../lib/ledger/loops.js';
import { underLease } from '../lib/ledger/progress.js';
import { seenIn } from '../lib/ledger/requests.js';
import { hasCalled, spentUsdOf } from '../lib/ledger/spend.js';
import { recordStatus } from '../lib/ledger/status.js';
import { evidenceOf, type Judged, saveVerdict, verdictsOf } from '../lib/ledger/verdicts.js';
import { allowedInAdvance } from '../lib/rubric/acts/in-advance.js';
import { rubricForStep } from '../lib/rubric/load.js';
import { type Rubric, variablesListedIn } from '../lib/rubric/rubric.js';
import { describeVerdict } from '../lib/views/wording.js';
import { redactor, secretsAmong } from '../lib/workspace/commands/secrets.js';
import { assertRoom, diskFull, saysDiskIsFull } from '../lib/workspace/disk/room.js';
import type { StepName } from '../workflows/loop/decide.js';
import { FAILURES } from '../workflows/loop/names.js';
import { type Judge, settledAt, type Transition } from '../workflows/loop/state.js';
import { assertHasVariables, currentLoop, type Services, withOwnVariables } from './services.js';

// What every step of a loop shares: its lease, its log, and what its failure tells Temporal.

export interface StepInput {
  /** 0 is the base. */
  round: number;
  version: string;
}

/** One try at one step, with the right to write its results for as long as no later try has begun. */
export class Attempt implements AgentStep {
  readonly signal = Context.current().cancellationSignal;
  /** Turns that a writer has saved in all its attempts. Failures are counted afresh once it has got further. */
  progress = 0;
  readonly logs: StepLog;
  readonly log: StepLog['add'];
  readonly waits: StepWaits;

  constructor(
    readonly services: Services,
    readonly loop: LoopRecord,
    readonly rubric: Rubric,
    readonly lease: Lease,
    readonly step: StepName,
    readonly round: number,
  ) {
    this.logs = new StepLog(services.ledger, lease, round);
    this.log = this.logs.add;
    const holdsCheckSlot = step === 'gate' || step === 'evidence';
    this.waits = new StepWaits(services.ledger, lease, this.signal, holdsCheckSlot ? services.lendCheckSlot : null);
  }

  /** It stores what has been logged, too. */
  async save<T>(work: (db: Db) => Promise<T>, logs = this.logs): Promise<T> {
    return underLease(this.services.ledger, this.lease, await logs.take(), work);
  }

  async harness(): Promise<Harness> {
    const { loop, services } = this;
    await assertRoom(services.disk.folder);
    const spec = {
      ...loop.spec,
      allow: await allowedInAdvance(services.ledger, loop, this.rubric.owners),
      seen: await seenIn(services.ledger, loop.id),
      bar: await barOf(services.ledger, loop),
    };
    const harness = await openHarness({ ...services, signal: this.signal, waits: this.waits }, spec, this.rubric);
    const sandbox = harness.confinement.sandbox?.kind ?? 'none';
    if (loop.sandbox !== sandbox) await saveSandbox(services.ledger, loop.id, sandbox);
    return harness;
  }

  about(draft: string): Judged {
    return { loopId: this.loop.id, draft, version: this.rubric.version };
  }

  /** Tells the workflow how a draft stands, by what the ledger holds: a stored verdict wins over a new one. */
  async judged(draft: string, db: Db = this.services.ledger, stored?: Verdicts): Promise<Transition> {
    const { loop, round, rubric } = this;
    const { dropped } = await draftOf(db, loop.id, round, rubric.version);
    const verdicts = stored ?? (await verdictsOf(db, this.about(draft)));
    return { kind: 'judged', round, summary: summarize(draft, rubric, verdicts, dropped) };
  }

  /** This round's draft, with all that its judges have left in the ledger. */
  async storedDraft(): Promise<DraftToJudge & { hash: string }> {
    const { ledger } = this.services;
    const stored = await draftOf(ledger, this.loop.id, this.round, this.rubric.version);
    const about = this.about(stored.draft);
    return {
      hash: stored.draft,
      isClaimedDone: this.round > 0 && stored.changes.length === 0 && !this.loop.spec.contract.given,
      changes: await withContent(ledger, this.loop.id, stored.changes),
      dropped: [...stored.dropped, ...ignoredIn(await findWrite(ledger, this.loop.id, this.round))],
      verdicts: await verdictsOf(ledger, about),
      evidence: this.rubric.evidence ? await evidenceOf(ledger, about) : [],
    };
  }

  /** Stores what one judge has said. */
  async saveVerdict(
    db: Db,
    draft: string,
    judge: Judge,
    verdicts: Verdicts,
    base?: Parameters<typeof saveVerdict>[4],
  ): Promise<Transition> {
    const verdict = verdicts[judge];
    const about = this.about(draft);
    const isNew = verdict && (await saveVerdict(db, about, judge, verdict, base));
    const stored = await verdictsOf(db, about);
    if (isNew) {
      const spentUsd = await spentUsdOf(db, this.loop.id);
      const said = describeVerdict({ [judge]: judge === 'gate' ? verdict : stored[judge] });
      await addEvent(db, this.loop.id, { kind: 'verdict', round: this.round, judge, spentUsd, ...said });
    }
    if (judge === 'gate' && this.round > 0) await settleEarlyReview(db, about, stored.gate);
    return this.judged(draft, db, stored);
  }
}

/** Runs a step's work as one attempt. While the rubric has an undecided edit or a newer version, none begins. */
export async function attempt(
  services: Services,
  step: StepName,
  { round, version }: StepInput,
  work: (attempt: Attempt) => Promise<Transition>,
): Promise<Transition> {
  const { ledger } = services;
  const { info } = Context.current();
  const loop = await currentLoop(ledger);
  if (!loop.open) throw ApplicationFailure.nonRetryable('The ledger has closed this loop.', FAILURES.person);
  const rubricMove = rubricMoveOf(loop, settledAt(version));
  if (rubricMove && step !== 'deliver' && step !== 'split') return rubricMove;

  // The ledger may know of a cancel before the workflow does, as when Temporal was away.
  if (loop.cancelRequested && step !== 'deliver') return { kind: 'ended', outcome: { status: 'cancelled' } };

  // The server's clock orders the attempts of a loop, across workers and across runs.
  const lease = { loopId: loop.id, token: info.currentAttemptScheduledTimestampMs };
  const rubric = await rubricForStep(ledger, loop, version);
  return withOwnVariables(services, loop.spec, async (own) => {
    const current = new Attempt(own, loop, rubric, lease, step, round);
    try {
      const begin = (db: Db): Promise<void> => takeLease(db, lease, { step, round, attempt: info.attempt, version });
      if (loop.status === 'running') await begin(ledger);
      else await ledger.transaction((db) => recordStatus(db, loop.id, { kind: 'working' }).then(() => begin(db)));
      await guardAgainstCrashes(current);
      await assertHasVariables(own, loop, rubric, step);
      return await work(current);
    } catch (error) {
      throw await failAttempt(current, error);
    } finally {
      current.waits.finish();
    }
  });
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

export async function guardAgainstCrashes({ services, lease }: Attempt): Promise<void> {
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
async function failAttempt(attempt: Attempt, error: unknown): Promise<unknown> {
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
    ? underLease(services.ledger, lease, {}, record)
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
