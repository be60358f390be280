import { latestOf } from '../ledger/children.js';
import { findLoop, type LoopRecord } from '../ledger/loops.js';
import { isAtRest, isDelivered } from '../loop/status.js';
import type { LoopSpec, RepoSource } from '../types/options.js';
import { standingOf } from '../views/wording.js';
import { type Child, repairFor, repairIdOf } from './children.js';
import { keepAsBase } from './refs.js';
import { type MergeContext, stackUp, withPredecessors } from './stack.js';

/** What becomes of a step that a plan holds back. */
export type Joined =
  | { kind: 'ready'; spec: LoopSpec }
  /** `whyStuck` is null while the loops before it go on by themselves. `repair` is one that it waits for. */
  | { kind: 'waits'; whyStuck: string | null; stuckOn?: string[]; repair?: string }
  | { kind: 'repair'; child: Child };

/** Merges the results of the steps before one, as a landing would. Where two conflict, a repair comes first. */
export async function join(
  context: MergeContext,
  plan: string,
  spec: LoopSpec & { source: RepoSource },
): Promise<Joined> {
  const { source, after = [] } = spec;
  const before = await Promise.all(after.map((id) => latestOf(context.db, id)));
  const unfinished = before.filter((loop) => !isDelivered(loop) && loop.status !== 'unchanged');
  if (unfinished.length > 0) return waitFor(unfinished);

  const unchanged = before.filter((loop) => !isDelivered(loop)).map(({ id }) => id);
  const builtOn = withPredecessors(before).filter((id) => !unchanged.includes(id));
  const stack = await stackUp(context, source.commit, [], builtOn);
  const { history, commit, conflict, parts } = stack;
  if (stack.refusal) {
    const advice =
      'Cancel this step, and have the one that writes those files come after the one that changes the filter.';
    return { kind: 'waits', whyStuck: `The results before it cannot be merged. ${stack.refusal}\n${advice}` };
  }
  if (conflict) {
    const id = repairIdOf(plan, conflict.id, commit);
    if (await findLoop(context.db, id)) return { ...waitFor([await latestOf(context.db, id)]), repair: id };
    const child = await repairFor(context, plan, { stack, head: commit, below: parts.map((part) => part.id) }, {});
    return { kind: 'repair', child: { ...child, spec: { ...child.spec, batch: spec.batch } } };
  }
  if (commit !== source.commit) await keepAsBase(history, source, commit);
  return { kind: 'ready', spec: { ...spec, source: { ...source, commit }, builtOn } };
}

function waitFor(loops: LoopRecord[]): Extract<Joined, { kind: 'waits' }> {
  const stuck = loops.filter(isStuck);
  if (stuck.length === 0) return { kind: 'waits', whyStuck: null };
  return {
    kind: 'waits',
    whyStuck: stuck.map(adviceOn).join('\n'),
    stuckOn: stuck.map(({ id }) => id),
  };
}

function adviceOn(before: LoopRecord): string {
  const remedy = before.open ? 'shipped or continued' : 'continued';
  if (!before.waitsOn) return `${standingOf(before)}\nThis step goes on once that is ${remedy}.`;
  if (before.open) return `${standingOf(before)}\nThis step begins once that one has finished.`;
  return `${before.id} was cancelled before it began, so this step never will. Cancel it, give both new ids in the batch file, and run that again.`;
}

/** Whether a loop gets no further without a person. */
export function isStuck(loop: LoopRecord): boolean {
  return isAtRest(loop) && !isDelivered(loop);
}
