import { isDelivered, isDone } from '../../../workflows/loop/status.js';
import { some } from '../../common/text.js';
import { idsOf } from '../../ledger/ledger.js';
import { findLoop, type LoopRecord } from '../../ledger/loops.js';
import { latestOf } from '../../ledger/relatives.js';
import { contractFor } from '../../spec/contract.js';
import type { LoopSpec, RepoSource } from '../../spec/spec.js';
import { type Child, draftOf, givenAs, repairFor, repairIdOf, resultsOn, rubricKeyOf } from './children.js';
import { termsForAll } from './merged-bar.js';
import { keepAsBase } from './refs.js';
import { buildTrain, type MergeContext, type Train, withPredecessors } from './train.js';
import { isReviewOfWhole, withFollowUps } from './whole.js';

/** What becomes of a step that a plan holds back. */
export type NextForStep =
  /** `merged` is set for the review of the whole, whose draft the results are. */
  | { kind: 'begin'; spec: LoopSpec; merged?: Pick<Child, 'changes' | 'bar' | 'allowed'> }
  /** A loop before it is not done after all. */
  | { kind: 'not-ready' }
  | { kind: 'blocked'; why: string }
  /** `child` is null where the repair has been recorded already. */
  | { kind: 'repair'; id: string; child: Child | null };

/** Merges the results of the steps before one, as a landing would. Where two conflict, a repair comes first. */
export async function planStep(
  context: MergeContext,
  plan: string,
  step: LoopRecord & { spec: { source: RepoSource } },
): Promise<NextForStep> {
  const { spec } = step;
  const { source, after = [] } = spec;
  const before = await Promise.all(after.map((id) => latestOf(context.db, id)));
  if (!before.every(isDone)) return { kind: 'not-ready' };

  const unchanged = new Set(idsOf(before.filter((loop) => !isDelivered(loop))));
  const results = withPredecessors(before).filter((id) => !unchanged.has(id));
  const builtOn = isReviewOfWhole(step) ? await withFollowUps(context.db, results) : results;
  const train = await buildTrain(context, source.commit, [], builtOn);
  const { history, commit, conflict, parts } = train;
  if (train.refusal) {
    const advice =
      'Cancel this step, and have the one that writes those files come after the one that changes the filter.';
    return { kind: 'blocked', why: `The results before it cannot be merged. ${train.refusal}\n${advice}` };
  }
  if (conflict) {
    const id = repairIdOf(plan, conflict.id, commit);
    if (await findLoop(context.db, id)) {
      const repair = await latestOf(context.db, id);
      if (!isDone(repair)) return { kind: 'repair', id, child: null };
      return {
        kind: 'blocked',
        why: `The results before it conflict in ${some(conflict.conflicts)}, even as ${repair.id} has repaired them.`,
      };
    }
    const child = await repairFor(context, plan, { train, head: commit, below: parts.map((part) => part.id) }, {});
    return { kind: 'repair', id, child: { ...child, spec: { ...child.spec, batch: spec.batch } } };
  }
  if (commit !== source.commit) await keepAsBase(history, source, commit);
  if (isReviewOfWhole(step)) return reviewOfWhole(context, { ...step, spec: { ...spec, builtOn } }, source, train);
  return { kind: 'begin', spec: { ...spec, source: { ...source, commit }, builtOn } };
}

/** It keeps the plan's own base, so that its judges see all that the steps have changed. */
async function reviewOfWhole(
  context: MergeContext,
  review: LoopRecord,
  source: RepoSource,
  train: Train,
): Promise<NextForStep> {
  const { spec } = review;
  const results = await resultsOn(context, source.commit, train);
  const alike = results.filter(({ loop }) => rubricKeyOf(loop) === rubricKeyOf(review));
  const { bar, allowed, unprotect } = termsForAll(results, alike);
  const changes = await draftOf(context, train.history, source, train.commit);
  const given = { ...givenAs(spec.contract.given?.label ?? '', changes), onTopOf: train.commit, isCommitted: true };
  const contract = contractFor({ kind: 'review', given });
  const allowFailing = Boolean(bar.mayFail?.length);
  return {
    kind: 'begin',
    spec: { ...spec, contract, unprotect, allowFailing },
    merged: { changes, bar: { ...bar, isWholePlan: true }, allowed },
  };
}
