import type { LoopSpec } from '../spec/spec.js';
import { anyOf, idsOf, json, NOW, TRUE, type Db } from './ledger.js';
import { loopOf, updateLoop } from './loops.js';
import { closeWorkflow } from './outbox.js';
import { openChildrenOf } from './relatives.js';
import { recordStatus, updateUnstartedSteps } from './status.js';

// A plan holds steps back until the loops that they come after are done.

/** Has steps that were just recorded wait for the loops that they come after. */
export async function holdBack(db: Db, steps: { id: string; spec: LoopSpec }[]): Promise<void> {
  await keepFromEnding(db, [...new Set(steps.flatMap(({ spec }) => spec.after ?? []))]);
  await updateUnstartedSteps(db, idsOf(steps));
}

/** Has a step that a plan holds back wait for this loop too. */
export async function waitUntilDone(db: Db, step: string, root: string): Promise<void> {
  await keepFromEnding(db, [root]);
  const { waitsOn } = await loopOf(db, step);
  if (!waitsOn) return;
  await updateLoop(db, step, { waitsOn: [...new Set([...waitsOn, root])] });
  await updateUnstartedSteps(db, [step]);
}

/** A loop that ends at this moment must either be seen to have ended, or see the steps that wait for it. */
async function keepFromEnding(db: Db, roots: string[]): Promise<void> {
  await db
    .selectFrom('loops')
    .select('id')
    .where((eb) => eb('id', '=', anyOf(roots)).or('root', '=', anyOf(roots)))
    .orderBy('id')
    .forShare()
    .execute();
}

/** At most `count`: those that are ready, and then the others, each oldest first. */
export function unstartedStepsOf(db: Db, plan: string, count: number): Promise<{ id: string; isReady: boolean }[]> {
  return db
    .selectFrom('loops')
    .select(['id', 'isReady'])
    .where('parent', '=', plan)
    .where('open', '=', TRUE)
    .where('waitsOn', 'is not', null)
    .orderBy('isReady', 'desc')
    .orderBy('createdAt')
    .orderBy('id')
    .limit(count)
    .execute();
}

/** Gives a step its base. Its plan starts it next. */
export function releaseStep(db: Db, step: string, spec: LoopSpec, baseKey: string): Promise<void> {
  return updateLoop(db, step, { spec: json(spec), baseKey, waitsOn: null, awaitsStart: true, updatedAt: NOW });
}

/** Leaves a step for a person, although the loops before it are done. */
export async function blockStep(db: Db, step: string, detail: string): Promise<void> {
  await updateLoop(db, step, { isReady: false });
  await recordStatus(db, step, { kind: 'step-blocked' }, { detail });
}

/** For a plan whose workflow is gone. Steps that have begun go on. */
export async function stopPlan(db: Db, plan: string): Promise<void> {
  await closeWorkflow(db, plan);
  const detail = "Its plan's workflow was stopped before this step began.";
  for (const { id, waitsOn, awaitsStart } of await openChildrenOf(db, plan))
    if (waitsOn || awaitsStart)
      await recordStatus(db, id, { kind: 'end', outcome: { status: 'cancelled' } }, { detail });
}
