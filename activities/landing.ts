import { ApplicationFailure } from '@temporalio/activity';
import { messageOf } from '../lib/common/errors.js';
import {
  addTrial,
  failTrial,
  findLanding,
  findTrial,
  isUnderWay,
  type LandingRecord,
  leaveOut,
  lockLanding,
  passTrial,
  startLandingOver,
  stopLanding,
  type Trial,
  updateLanding,
} from '../lib/ledger/landings.js';
import { type Db, idsOf, Ledger } from '../lib/ledger/ledger.js';
import { lockLoop } from '../lib/ledger/loops.js';
import { closeWorkflow } from '../lib/ledger/outbox.js';
import { latestOf, openRepairsOf } from '../lib/ledger/relatives.js';
import { viewLanding } from '../lib/ledger/view-landing.js';
import { hasRubricMoved, recordChild } from '../lib/shipping/merging/children.js';
import { failureOfGates, planRepair, planTrial, publishLanding } from '../lib/shipping/merging/landing.js';
import type { MergeContext } from '../lib/shipping/merging/train.js';
import type { Landing } from '../lib/views/landing.js';
import { standingOf } from '../lib/views/wording.js';
import { isAtRest, isDelivered } from '../workflows/loop/status.js';
import type { LoopStart } from '../workflows/loop/terms.js';
import { stepKey } from './attempt.js';
import {
  currentWorkflowId,
  mergeContextOf,
  type Services,
  startOfChild,
  throwIfWorthRetrying,
  withOwnVariables,
} from './services.js';

// The steps of `landLoops`. Anyone who reaches Temporal can forge a result, so each one checks its right in the ledger.

/** The loops that have yet to land or be left out, in order. */
export async function readQueue({ ledger }: Services): Promise<string[]> {
  return (await findLanding(ledger, currentWorkflowId()))?.queue ?? [];
}

export interface Merged {
  trial: string;
  /** The loops that merged cleanly. If the first does not, just that loop, and the trial fails. */
  loops: string[];
  /** The loops that run the gate on them: one for each rubric and folder. */
  gates: LoopStart[];
}

/** Puts the first `count` loops of the queue onto what has landed, and records the loops that will judge that. */
export function mergeResults(services: Services, { count }: { count: number }): Promise<Merged> {
  return landingStep(services, async (context, landing) => {
    const { ledger } = services;
    const id = stepKey();
    if (!(await findTrial(ledger, landing.id, id))) {
      const { trial, gates, refusal } = await planTrial(context, landing, count);
      await whileRunning(ledger, async (db) => {
        if (await findTrial(db, landing.id, id)) return;
        await addTrial(db, { ...trial, landingId: landing.id, id });
        for (const gate of gates) await recordChild(db, landing, gate);
        if (refusal) await leaveOut(db, landing.id, refusal.id, refusal.reason);
      });
    }
    const { loops, gates } = await trialOf(ledger, id);
    const starts = await Promise.all(gates.map((gate) => startOfChild(services, gate)));
    return { trial: id, loops, gates: starts.filter((start) => start !== null) };
  });
}

/** Lands a trial's loops if the ledger shows that each of its gates has approved. With no verdict, the landing fails. */
export function settleTrial(services: Services, input: { trial: string }): Promise<boolean> {
  return landingStep(services, () =>
    whileRunning(services.ledger, async (db, { head }) => {
      const trial = await trialOf(db, input.trial);
      if (trial.passed !== null) return trial.passed;
      if (trial.onto !== head) throw new Error('The trial was made on another commit than the one that has landed.');
      const failure = await failureOfGates(db, trial.gates);
      await (failure ? failTrial(db, trial, failure) : passTrial(db, trial));
      return failure === null;
    }),
  );
}

/** A loop that does not fit, and the failed trial that shows it. */
export interface Culprit {
  loop: string;
  trial: string;
}

export interface Repair {
  id: string;
  /** Null where it has begun already. */
  start: LoopStart | null;
}

/** Records a loop that repairs a culprit. Null where the culprit is left out instead. */
export function prepareRepair(services: Services, { loop, trial }: Culprit): Promise<Repair | null> {
  return landingStep(services, async (context, landing) => {
    const { ledger } = services;
    if (landing.queue[0] !== loop) return null;
    for (;;) {
      const known = idsOf(await openRepairsOf(ledger, loop));
      const plan = await planRepair(context, landing, await trialOf(ledger, trial));
      const isSettled = await whileRunning(ledger, async (db) => {
        // Another landing may have begun a repair meanwhile, which this one would then use.
        await lockLoop(db, loop, 'exclusive');
        if ((await openRepairsOf(db, loop)).some(({ id }) => !known.includes(id))) return false;
        if (plan.kind === 'leave-out') await leaveOut(db, landing.id, loop, plan.reason);
        else if (plan.child) await recordChild(db, landing, plan.child);
        return true;
      });
      if (isSettled)
        return plan.kind === 'repair' ? { id: plan.id, start: await startOfChild(services, plan.id) } : null;
    }
  });
}

/** Null while the repair is at work. One that needs a person holds nothing up: a later landing takes its result. */
export function settleRepair(
  services: Services,
  input: Culprit & { repair: string },
): Promise<'repaired' | 'left out' | null> {
  return landingStep(services, () =>
    whileRunning(services.ledger, async (db, { id }) => {
      const repair = await latestOf(db, input.repair);
      if (isDelivered(repair)) return 'repaired';
      // The landing's own gate would wait for that edit too.
      if (!isAtRest(repair) || repair.reason === 'rubric') return null;
      const { why } = await trialOf(db, input.trial);
      await leaveOut(db, id, input.loop, `${why} Its repair ${standingOf(repair)}`);
      return 'left out';
    }),
  );
}

/** The result of `landLoops`. Why a loop was left out is in the ledger. */
export type LandingResult = Pick<Landing, 'status' | 'branch' | 'commit' | 'landed'> & { left: string[] };

/** Makes the branch and its receipt, and moves the target where that was asked for. Null where it is too early for that. */
export async function finishLanding(services: Services): Promise<LandingResult | null> {
  const { ledger } = services;
  const id = currentWorkflowId();
  await landingStep(services, async (context, _before, env) => {
    const landing = await ledger.transaction(beginFinishing);
    if (landing.status !== 'finishing') return;
    const { movedTarget, warnings } = await publishLanding(context, env, landing);
    await ledger.transaction(async (db) => {
      if (!isUnderWay(await lockLanding(db, id))) return;
      await updateLanding(db, id, { status: 'done', movedTarget, warnings: [...landing.warnings, ...warnings] });
      await closeWorkflow(db, id);
    });
  });
  return ledger.transaction(async (db) => {
    const landing = await lockLanding(db, id);
    if (isUnderWay(landing)) return null;
    const { status, branch, commit, landed, left } = await viewLanding(db, landing);
    return { status, branch, commit, landed, left: idsOf(left) };
  });
}

/** Once it is finishing, a landing cannot be cancelled, and no edit of a rubric stops it. */
async function beginFinishing(db: Db): Promise<LandingRecord> {
  const landing = await lockLanding(db, currentWorkflowId());
  if (landing.status !== 'running' || landing.queue.length > 0) return landing;
  if (await hasRubricMoved(db, landing.gates)) await startLandingOver(db, landing);
  else await updateLanding(db, landing.id, { status: 'finishing' });
  return lockLanding(db, landing.id);
}

/** Runs a step with the landing's own variables. A failure that lasts ends the landing. */
async function landingStep<T>(
  services: Services,
  work: (context: MergeContext, landing: LandingRecord, env: NodeJS.ProcessEnv) => Promise<T>,
): Promise<T> {
  const { ledger } = services;
  const landing = await findLanding(ledger, currentWorkflowId());
  if (!landing) throw ApplicationFailure.nonRetryable('The ledger has no such landing.');
  const { id, spec } = landing;
  try {
    return await withOwnVariables(services, spec, (own) =>
      work(mergeContextOf(own, spec.repository, spec.onto, spec.committing), landing, own.env),
    );
  } catch (error) {
    if (error instanceof ApplicationFailure) throw error;
    throwIfWorthRetrying(error);
    await ledger.transaction(async (db) => {
      const now = await lockLanding(db, id);
      if (isUnderWay(now)) await stopLanding(db, now, 'failed', messageOf(error));
    });
    throw ApplicationFailure.nonRetryable(`The landing failed. \`countersign status ${id}\` says why.`);
  }
}

/** A transaction that a cancel comes wholly before, or after. */
function whileRunning<T>(ledger: Ledger, work: (db: Db, landing: LandingRecord) => Promise<T>): Promise<T> {
  return ledger.transaction(async (db) => {
    const landing = await lockLanding(db, currentWorkflowId());
    if (landing.status !== 'running') throw ApplicationFailure.nonRetryable(`The landing is ${landing.status}.`);
    return work(db, landing);
  });
}

async function trialOf(db: Db, id: string): Promise<Trial> {
  const trial = await findTrial(db, currentWorkflowId(), id);
  if (!trial) throw new Error('The ledger has no such trial.');
  return trial;
}
