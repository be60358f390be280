import { messageOf } from '../lib/common/errors.js';
import { idsOf } from '../lib/ledger/ledger.js';
import { lockLoop, loopOf, type LoopRecord } from '../lib/ledger/loops.js';
import { closeWorkflow } from '../lib/ledger/outbox.js';
import { blockStep, releaseStep, unstartedStepsOf, waitUntilDone } from '../lib/ledger/plans.js';
import { updateUnstartedSteps } from '../lib/ledger/status.js';
import { recordChild, saveMerged } from '../lib/shipping/merging/children.js';
import { type NextForStep, planStep } from '../lib/shipping/merging/plan.js';
import { baseKey } from '../lib/workspace/git/store.js';
import type { LoopStart } from '../workflows/loop/terms.js';
import {
  currentWorkflowId,
  mergeContextOf,
  type Services,
  startOfChild,
  throwIfWorthRetrying,
  withOwnVariables,
} from './services.js';

// The steps of `runPlan`.

/** So that a wave's activities and children stay within Temporal's limits for one workflow. */
const STEPS_AT_ONCE = 50;

/** The steps whose earlier ones are done. Null while there is none, and empty once every step has begun. */
export async function findReadySteps({ ledger }: Services): Promise<string[] | null> {
  const plan = currentWorkflowId();
  const unstarted = await unstartedStepsOf(ledger, plan, STEPS_AT_ONCE);
  if (unstarted.length === 0) await closeWorkflow(ledger, plan);
  const ready = idsOf(unstarted.filter(({ isReady }) => isReady));
  return ready.length === 0 && unstarted.length > 0 ? null : ready;
}

/** Merges the results before a step. Gives the loop to start: the step on that base or, where they conflict, a repair. */
export async function prepareStep(services: Services, { step: id }: { step: string }): Promise<LoopStart | null> {
  const { ledger } = services;
  const plan = currentWorkflowId();
  const step = await loopOf(ledger, id);
  if (step.parent !== plan) return null;
  // An earlier attempt may have released the step, or have recorded a repair before the step was cancelled.
  if (!step.waitsOn || !step.open) return startOfChild(services, step.waitsOn?.at(-1) ?? id);

  const next = await planOrSayWhy(services, step);
  await ledger.transaction(async (db) => {
    await lockLoop(db, id, 'exclusive');
    const now = await loopOf(db, id);
    if (!now.open || !now.waitsOn) return;
    if (next.kind === 'begin' && next.merged) await saveMerged(db, { id, ...next.merged });
    if (next.kind === 'begin') await releaseStep(db, id, next.spec, baseKey(next.spec.source));
    else if (next.kind === 'blocked') await blockStep(db, id, next.why);
    else if (next.kind === 'not-ready') await updateUnstartedSteps(db, [id]);
    else {
      if (next.child) await recordChild(db, { id: plan, taskQueue: step.taskQueue }, next.child);
      await waitUntilDone(db, id, next.id);
    }
  });
  return startOfChild(services, next.kind === 'repair' ? next.id : id);
}

async function planOrSayWhy(services: Services, step: LoopRecord): Promise<NextForStep> {
  const { id, spec } = step;
  const { source, target, after } = spec;
  if (!after) return { kind: 'begin', spec };
  try {
    if (source.kind !== 'repo') throw new Error('A document has no branches.');
    return await withOwnVariables(services, spec, (own) =>
      planStep(mergeContextOf(own, source, target, spec.committing), currentWorkflowId(), {
        ...step,
        spec: { ...spec, source },
      }),
    );
  } catch (error) {
    throwIfWorthRetrying(error);
    return {
      kind: 'blocked',
      why: `The results before it cannot be merged: ${messageOf(error)}\nMend that, then use \`countersign retry ${id}\`.`,
    };
  }
}
