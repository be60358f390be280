import { ApplicationFailure, Context } from '@temporalio/activity';
import { assertRoom } from '../lib/disk/room.js';
import { type Harness, openHarness } from '../lib/gate/testbed.js';
import type { DraftToJudge } from '../lib/judges/judge.js';
import { boundOf, draftOf, findWrite, ignoredIn, withContent } from '../lib/ledger/drafts.js';
import { addEvent } from '../lib/ledger/events.js';
import { type Lease, takeLease, underLease } from '../lib/ledger/lease.js';
import type { Db } from '../lib/ledger/ledger.js';
import { type LoopRecord, rubricMoveOf, saveSandbox } from '../lib/ledger/loops.js';
import { seenIn } from '../lib/ledger/requests.js';
import { spentUsdOf } from '../lib/ledger/spend.js';
import { recordStatus } from '../lib/ledger/status.js';
import { evidenceOf, type Judged, saveVerdict, verdictsOf } from '../lib/ledger/verdicts.js';
import type { StepName } from '../lib/loop/decide.js';
import { FAILURES } from '../lib/loop/names.js';
import { settledAt, type Transition } from '../lib/loop/state.js';
import type { Judge } from '../lib/loop/summary.js';
import { rubricForStep } from '../lib/rubric/reparse.js';
import { StepLog } from '../lib/sessions/step-log.js';
import { StepWaits } from '../lib/sessions/step-waits.js';
import type { AgentStep } from '../lib/sessions/step.js';
import type { Rubric } from '../lib/types/rubric.js';
import { summarize } from '../lib/verdicts/summarize.js';
import type { Verdicts } from '../lib/verdicts/verdict.js';
import { describeVerdict } from '../lib/views/wording.js';
import { failAttempt, guardAgainstCrashes } from './failure.js';
import { currentLoop, type Services } from './services.js';
import { assertHasVariables, withOwnVariables } from './variables.js';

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

  async save<T>(work: (db: Db) => Promise<T>): Promise<T> {
    const saveLogs = await this.logs.take();
    return underLease(this.services.ledger, this.lease, async (db) => {
      await saveLogs(db);
      return work(db);
    });
  }

  async harness(): Promise<Harness> {
    const { loop, services } = this;
    await assertRoom(services.disk.folder);
    const spec = { ...loop.spec, seen: await seenIn(services.ledger, loop.id) };
    const harness = await openHarness({ ...services, signal: this.signal, waits: this.waits }, spec, this.rubric);
    const sandbox = harness.confinement.sandbox?.kind ?? 'none';
    if (loop.sandbox !== sandbox) await saveSandbox(services.ledger, loop.id, sandbox);
    return harness;
  }

  about(draft: string): Judged {
    return { loopId: this.loop.id, draft, version: this.rubric.version };
  }

  /** Tells the workflow how a draft stands, by what the ledger holds: a stored verdict wins over a new one. */
  async judged(draft: string, db: Db = this.services.ledger): Promise<Transition> {
    const { loop, round, rubric } = this;
    const { dropped } = await draftOf(db, loop.id, round, rubric.version);
    const verdicts = await verdictsOf(db, this.about(draft));
    return { kind: 'judged', round, summary: summarize(draft, rubric, verdicts, dropped) };
  }

  /** This round's draft, with all that its judges have left in the ledger. */
  async storedDraft(): Promise<DraftToJudge & { hash: string }> {
    const { ledger } = this.services;
    const stored = await draftOf(ledger, this.loop.id, this.round, this.rubric.version);
    const about = this.about(stored.draft);
    return {
      hash: stored.draft,
      changes: await withContent(ledger, this.loop.id, stored.changes),
      dropped: [...stored.dropped, ...(await ignoredIn(ledger, this.loop.id, this.round))],
      wasCutShort: boundOf(await findWrite(ledger, this.loop.id, this.round)) !== null,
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
    if (verdict && (await saveVerdict(db, this.about(draft), judge, verdict, base))) {
      const spentUsd = await spentUsdOf(db, this.loop.id);
      await addEvent(db, this.loop.id, {
        kind: 'verdict',
        round: this.round,
        judge,
        spentUsd,
        ...describeVerdict({ [judge]: verdict }),
      });
    }
    return this.judged(draft, db);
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

  // Its workflow may not have heard of that yet, as when Temporal was away.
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
