import { groupedBy } from '../../common/lists.js';
import { type Db, idsOf } from '../../ledger/ledger.js';
import { type Delivered, successorsIn } from '../../ledger/results.js';
import type { Hold } from '../../views/landing.js';
import type { Standing, Targets } from './landed.js';
import { followUpsUnseenBy, withFollowUps } from './whole.js';

// Which results may land without being named, and why each of the others may not.

export interface Candidate extends Omit<Delivered, 'target'>, Standing {
  /** Null where it is ready, or has landed. */
  hold: Hold | null;
  /** The latest loop that continues it, and has a result or may get one. */
  successor: string | null;
  /** The other loops that a landing of it takes. Empty once it has landed. */
  along: string[];
  /** Its overridden repairs that may land in its place, or have. */
  overriddenRepairs: string[];
}

/** In the order of `results`, which have to include those that they build on. A repair lands in the place of its loop. */
export async function candidatesAmong(db: Db, targets: Targets, results: Delivered[]): Promise<Candidate[]> {
  const own = results.filter(({ repairs }) => repairs === null);
  const [standings, successors] = await Promise.all([targets.ofLoops(db, own), successorsIn(db)]);
  const shipped = groupedBy(
    results.filter(({ status }) => status === 'overridden'),
    ({ repairs }) => repairs ?? '',
  );
  const candidates = new Map<string, Candidate>();
  for (const result of own) {
    const standing = standings.get(result.id) ?? { target: result.target, presence: null };
    const repairs = (shipped.get(result.id) ?? []).filter(
      ({ landedAs }) => standing.presence !== 'landed' || landedAs.length > 0,
    );
    const successor = successors.get(result.id) ?? null;
    candidates.set(result.id, {
      ...result,
      ...standing,
      hold: null,
      successor,
      along: [],
      overriddenRepairs: idsOf(repairs),
    });
  }

  const unlanded = [...candidates.values()].filter(({ presence }) => presence !== 'landed');
  const tips = await targets.branchTipsOf(unlanded.filter(({ presence }) => presence === 'lacking'));
  // Deleting its branch is how a person throws a result away.
  for (const one of unlanded) one.hold = holdOf(one, candidates) ?? (tips.has(one.id) ? null : 'deleted');
  for (const one of unlanded) {
    const parts = [...one.builtOn, one.id];
    const all = parts.some((id) => successors.has(id)) ? await withFollowUps(db, parts) : parts;
    one.along = all.filter((id) => id !== one.id);
  }
  const isInTheWay = (id: string): boolean => {
    const one = candidates.get(id);
    if (!one) return true;
    if (one.hold !== 'superseded' || one.successor === null) return one.hold !== null;
    // Its own commit lands too, whatever has followed it.
    return ownHoldOf(one) !== null || isInTheWay(one.successor);
  };
  for (const one of unlanded.filter(({ hold, along }) => hold === null && along.length > 0))
    if (one.along.some(isInTheWay)) one.hold = 'built-on';
    else if ((await followUpsUnseenBy(db, one.id)).length > 0) one.hold = 'outdated';
  return [...candidates.values()];
}

function holdOf(one: Candidate, all: Map<string, Candidate>): Hold | null {
  if (one.successor !== null) return all.has(one.successor) ? 'superseded' : 'continued';
  return ownHoldOf(one);
}

function ownHoldOf(one: Candidate): Hold | null {
  if (one.branch === null) return 'review';
  if (one.presence === null) return 'unknown';
  if (one.presence === 'reverted') return 'reverted';
  if (one.isForPullRequest) return 'pull-request';
  if (one.status !== 'approved') return 'overridden';
  return one.overriddenRepairs.length > 0 ? 'overridden-repair' : null;
}
