import type { Db } from '../../ledger/ledger.js';
import { type Delivered, successorsIn } from '../../ledger/results.js';
import type { Hold } from '../../views/landing.js';
import type { Standing, Targets } from './landed.js';
import { followUpsUnseenBy } from './whole.js';

// Which results may land without being named, and why each of the others may not.

export interface Candidate extends Omit<Delivered, 'target'>, Standing {
  /** Null where it is ready, or has landed. */
  hold: Hold | null;
  /** The latest loop that continues it, and has a result or may get one. */
  successor: string | null;
}

/** In the order of `results`, which have to include those that they build on. A repair lands in the place of its loop. */
export async function candidatesAmong(db: Db, targets: Targets, results: Delivered[]): Promise<Candidate[]> {
  const own = results.filter(({ repairs }) => repairs === null);
  const [standings, successors] = await Promise.all([targets.ofLoops(db, own), successorsIn(db)]);
  const candidates = new Map<string, Candidate>();
  for (const result of own) {
    const standing = standings.get(result.id) ?? { target: result.target, presence: null };
    candidates.set(result.id, { ...result, ...standing, hold: null, successor: successors.get(result.id) ?? null });
  }

  const unlanded = [...candidates.values()].filter(({ presence }) => presence !== 'landed');
  const tips = await targets.branchTipsOf(unlanded.filter(({ presence }) => presence === 'lacking'));
  // Deleting its branch is how a person throws a result away.
  for (const one of unlanded) one.hold = holdOf(one, candidates) ?? (tips.has(one.id) ? null : 'deleted');
  // A step takes the steps below it along, each as its latest result.
  const isInTheWay = (id: string): boolean => {
    const { hold = null, successor = null } = candidates.get(id) ?? {};
    return hold === 'superseded' && successor !== null ? isInTheWay(successor) : hold !== null;
  };
  for (const one of unlanded.filter(({ hold, builtOn }) => hold === null && builtOn.length > 0))
    if (one.builtOn.some(isInTheWay)) one.hold = 'built-on';
    else if ((await followUpsUnseenBy(db, one.id)).length > 0) one.hold = 'outdated';
  return [...candidates.values()];
}

function holdOf(one: Candidate, all: Map<string, Candidate>): Hold | null {
  if (one.successor !== null) return all.has(one.successor) ? 'superseded' : 'continued';
  if (one.branch === null) return 'review';
  if (one.presence === null) return 'unknown';
  if (one.presence === 'reverted') return 'reverted';
  if (one.isForPullRequest) return 'pull-request';
  return one.status === 'approved' ? null : 'overridden';
}
