import { isDelivered } from '../../../workflows/loop/status.js';
import { InputError } from '../../common/errors.js';
import { surplus } from '../../common/lists.js';
import { some } from '../../common/text.js';
import type { Db } from '../../ledger/ledger.js';
import { loopOf, loopsOf, type LoopRecord } from '../../ledger/loops.js';
import { chainOf, continuedAmong, deliveredFollowUpOf, isStepOfPlan, stepsAround } from '../../ledger/relatives.js';
import { standingOf } from '../../views/wording.js';
import { withPredecessors } from './train.js';

// A plan as a whole: the results that stand for its steps, and whether the review of the whole has seen those.

/**
 * A step of a plan stands for its latest result. That comes last where later steps were built on the earlier one, and
 * takes the step's place where that has none.
 */
export async function withFollowUps(db: Db, ids: string[]): Promise<string[]> {
  const [inOrder, last]: [LoopRecord[], LoopRecord[]] = [[], []];
  const continued = await continuedAmong(db, ids);
  for (const loop of await loopsOf(db, ids)) {
    const followUp = continued.has(loop.id) ? await deliveredFollowUpOf(db, loop.id) : undefined;
    const isStep = followUp !== undefined && (await isStepOfPlan(db, loop.id));
    inOrder.push(isStep && !loop.commit ? followUp : loop);
    if (isStep) last.push(followUp);
  }
  return withPredecessors([...inOrder, ...last]);
}

export function isReviewOfWhole({ spec }: LoopRecord): boolean {
  return !spec.contract.hasWriter && spec.after !== undefined;
}

/** The follow-ups of steps that were delivered after this review began. */
export async function followUpsMissedBy(db: Db, { spec: { builtOn = [] } }: LoopRecord): Promise<string[]> {
  return surplus(await withFollowUps(db, builtOn), builtOn);
}

/** Of the review of a whole plan, or a loop that continues one. Empty for any other loop. */
export async function followUpsUnseenBy(db: Db, loopId: string): Promise<string[]> {
  const [first = loopId] = await chainOf(db, loopId);
  const review = await loopOf(db, first);
  return isReviewOfWhole(review) ? followUpsMissedBy(db, review) : [];
}

/** A follow-up lands with its step, and may have taken a part of the request out again. */
export async function assertCoversFollowUps(db: Db, loop: LoopRecord): Promise<void> {
  const missed = await followUpsUnseenBy(db, loop.id);
  if (missed.length > 0)
    throw new InputError(
      `${loop.id} has not seen ${some(missed)}, which followed up a step. Run the batch file again, to have the whole reviewed anew.`,
    );
}

/** A plan's steps may land one by one. Only the review of the whole says that they do all that was asked. */
export async function unapprovedWholes(db: Db, loops: LoopRecord[]): Promise<string[]> {
  const seen = new Set<string>();
  const warnings: string[] = [];
  for (const step of loops) {
    if (step.spec.request === undefined || seen.has(step.id)) continue;
    const objections: (string | null)[] = [];
    for (const { id, latest } of await stepsAround(db, step.id)) {
      seen.add(id).add(latest);
      const loop = await loopOf(db, id);
      if (isReviewOfWhole(loop)) objections.push(await whyNotApproved(db, loop, await loopOf(db, latest)));
    }
    if (objections.length > 0 && !objections.includes(null))
      warnings.push(`These steps may not do all of their plan's request. Its review ${objections.at(-1)}`);
  }
  return warnings;
}

async function whyNotApproved(db: Db, review: LoopRecord, latest: LoopRecord): Promise<string | null> {
  if (!isDelivered(latest)) return standingOf(latest);
  const missed = await followUpsMissedBy(db, review);
  return missed.length > 0 ? `${review.id} has not seen ${some(missed)}.` : null;
}
