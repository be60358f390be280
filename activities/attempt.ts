import { ApplicationFailure, Context } from '@temporalio/activity';
import { NO_SANDBOX_WARNING } from '../lib/commands/sandbox.js';
import { plural } from '../lib/common/text.js';
import { openTestbed, type Testbed } from '../lib/gate/testbed.js';
import { addEvent, warn } from '../lib/ledger/events.js';
import { type Lease, takeLease, underLease } from '../lib/ledger/lease.js';
import type { Db } from '../lib/ledger/ledger.js';
import { addLog, type LogEntry } from '../lib/ledger/logs.js';
import { type LoopRecord, saveSandbox } from '../lib/ledger/loops.js';
import { rubricAt } from '../lib/ledger/rubrics.js';
import { purseOf } from '../lib/ledger/spend.js';
import { type Judged, saveVerdict, verdictsOf } from '../lib/ledger/verdicts.js';
import { FAILURES } from '../lib/loop/names.js';
import type { Transition } from '../lib/loop/state.js';
import { summarize } from '../lib/loop/summary.js';
import type { Rubric } from '../lib/types/rubric.js';
import { findingsOf } from '../lib/verdicts/findings.js';
import type { Judge, Verdicts } from '../lib/verdicts/verdict.js';
import type { StepName } from '../lib/views/loop.js';
import { assertRoom, failAttempt, guardAgainstCrashes } from './failure.js';
import { currentLoop, type Services } from './services.js';

export interface StepInput {
  /** 0 is the base. */
  round: number;
  version: string;
}

/** One try at one step, with the right to write its results for as long as no later try has begun. */
export class Attempt {
  readonly signal = Context.current().cancellationSignal;
  /** Turns that a writer has saved in all its attempts. Failures are counted afresh once it has got further. */
  progress = 0;
  private logs: LogEntry[] = [];

  constructor(
    readonly services: Services,
    readonly loop: LoopRecord,
    readonly rubric: Rubric,
    readonly lease: Lease,
    readonly step: StepName,
    readonly round: number,
  ) {}

  /** Kept until the next `save`, an agent's next turn, or the attempt's failure. */
  readonly log = (name: string, text: string): void => {
    this.logs.push({ round: this.round, name, text });
  };

  /** Hands over what has been logged so far, as a write for a transaction that may be run more than once. */
  takeLogs(): (db: Db) => Promise<void> {
    const logs = this.logs.splice(0);
    return async (db) => {
      for (const entry of logs) await addLog(db, this.loop.id, entry);
    };
  }

  async save<T>(work: (db: Db) => Promise<T>): Promise<T> {
    const saveLogs = this.takeLogs();
    return underLease(this.services.ledger, this.lease, async (db) => {
      await saveLogs(db);
      return work(db);
    });
  }

  async testbed(): Promise<Testbed> {
    const { loop, services } = this;
    await assertRoom(services.disk.home);
    const testbed = await openTestbed({ ...services, signal: this.signal }, loop.spec, this.rubric);
    const { sandboxed } = testbed.confinement;
    if (loop.sandbox === null || (loop.sandbox === 'bubblewrap' && !sandboxed)) {
      await saveSandbox(services.ledger, loop.id, sandboxed);
      if (!sandboxed && loop.spec.sandbox === 'auto') await warn(services.ledger, loop.id, NO_SANDBOX_WARNING);
    }
    return testbed;
  }

  about(draft: string): Judged {
    return { loopId: this.loop.id, draft, version: this.rubric.version };
  }

  /** Tells the workflow how a draft stands, by what the ledger holds: a stored verdict wins over a new one. */
  async judged(draft: string, db: Db = this.services.ledger): Promise<Transition> {
    return {
      kind: 'judged',
      round: this.round,
      summary: summarize(draft, this.rubric, await verdictsOf(db, this.about(draft))),
    };
  }

  async saveVerdict<J extends Judge>(
    db: Db,
    draft: string,
    judge: J,
    verdict: NonNullable<Verdicts[J]>,
    base?: Parameters<typeof saveVerdict>[4],
  ): Promise<Transition> {
    if (await saveVerdict(db, this.about(draft), judge, verdict, base)) {
      const { spentUsd } = await purseOf(db, this.loop.id, null);
      await addEvent(db, this.loop.id, {
        kind: 'verdict',
        round: this.round,
        judge,
        spentUsd,
        ...describe({ [judge]: verdict }),
      });
    }
    return this.judged(draft, db);
  }
}

function describe(verdicts: Verdicts): { passed: boolean; summary: string } {
  const { gate, evidence, review, policy } = verdicts;
  if (gate)
    return {
      passed: gate.passed,
      summary: gate.score === null ? 'no checks' : `score ${gate.score}, threshold ${gate.threshold}`,
    };
  if (evidence)
    return { passed: !evidence.failure, summary: evidence.failure?.problem ?? plural(evidence.files.length, 'file') };
  const items = (review ?? policy)?.items ?? [];
  const unsettled = items.filter(
    ({ status, nit }) => !nit && (status === 'BLOCKED' || status === 'NEEDS_HUMAN'),
  ).length;
  const met = `${items.filter(({ status }) => status === 'PASS').length} of ${plural(items.length, policy ? 'rule' : 'item')} met`;
  const passed = unsettled === 0 && !findingsOf(verdicts).some(({ blocking }) => blocking);
  return { passed, summary: unsettled > 0 ? `${met}, ${unsettled} ${policy ? 'for a person' : 'blocked'}` : met };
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
  const moved = loop.standing.pending || loop.standing.version !== version;
  if (moved && step !== 'deliver' && step !== 'split') return { kind: 'rubric', standing: loop.standing };

  // The server's clock orders the attempts of a loop, across workers and across runs.
  const lease = { loopId: loop.id, token: info.currentAttemptScheduledTimestampMs };
  const current = new Attempt(services, loop, await rubricAt(ledger, version), lease, step, round);
  try {
    await takeLease(ledger, lease, { step, round, attempt: info.attempt, version });
    await guardAgainstCrashes(current);
    return await work(current);
  } catch (error) {
    throw await failAttempt(current, error);
  }
}
