import { LIMITS } from '../../common/limits.js';
import { groupedBy, prefixFinder, queuesOf } from '../../common/lists.js';
import { tailsAfter } from '../../common/text.js';

/** A time, a port, a random number or a hash: what differs in a title from run to run. */
const VOLATILE = /\d{4}|\b(?=[a-f]*\d)[\da-f]{8}/i;

export interface Matching<Case> {
  /** For an id of the earlier run, the same test in the later one. */
  same: Map<string, Case>;
  /** Ids that were no test, but a suite that threw before its tests were declared. Those tests are there now. */
  suites: Set<string>;
  /** The ids among `same` that were found only by the form of their title. */
  varied: Varying;
  /** Tests that the earlier run did not have. */
  fresh: Case[];
}

/** For each id whose title differs from run to run: which of its numbered words do, as in `01` for the second of two. */
export type Varying = Map<string, string>;

/** Finds each test of an earlier run in a later one. Without `varying`, any title with a long number may vary. */
export function matchTests<Case extends { id: string }>(
  earlier: string[],
  later: Case[],
  varying?: Varying,
): Matching<Case> {
  const unmatched = new Map(later.map((test) => [test.id, test]));
  const same = new Map<string, Case>();
  const pair = (id: string, test: Case | undefined): void => {
    if (!test) return;
    same.set(id, test);
    unmatched.delete(test.id);
  };
  for (const id of earlier) pair(id, unmatched.get(id));

  const isFree = ({ id }: Case): boolean => unmatched.has(id);
  const missing = (): string[] => earlier.filter((id) => !same.has(id));

  const mayVary = missing().filter((id) => varying?.has(id) ?? VOLATILE.test(id));
  const volatile = mayVary.length > 0 ? [...unmatched.values()].filter(({ id }) => VOLATILE.test(id)) : [];
  for (const [mask, ids] of groupedBy(mayVary, (id) => varying?.get(id) ?? '')) {
    const ofShape = queuesOf(volatile, ({ id }) => [shapeOf(id, mask)], isFree);
    for (const id of ids) if (!same.has(id)) pair(id, ofShape(shapeOf(id, mask)));
  }
  const varied: Varying = new Map();
  for (const id of mayVary) {
    const now = same.get(id)?.id.match(NUMBERED_WORD);
    if (now) varied.set(id, (id.match(NUMBERED_WORD) ?? []).map((word, i) => Number(word !== now[i])).join(''));
  }

  // ava puts before a title as much of its file's path as tells the files apart. One more file can lengthen that.
  const shorter = missing();
  if (shorter.length > 0) {
    const lengthenedFrom = queuesOf(unmatched.values(), ({ id }) => withShorterPaths(id), isFree);
    for (const id of shorter) if (!same.has(id)) pair(id, lengthenedFrom(id));
  }

  const fresh = [...unmatched.values()];
  const startsFresh = prefixFinder(fresh.map(({ id }) => id));
  return { same, varied, fresh, suites: new Set(missing().filter((id) => startsFresh(`${id} > `))) };
}

/** The name of a workspace's package may stand before both. */
function withShorterPaths(id: string): string[] {
  const tails = tailsAfter(id, ' › ').slice(0, LIMITS.nesting);
  const start = tails.length > 0 ? /^\S+ > /.exec(id)?.[0] : undefined;
  return start ? [...tails, ...tails.map((tail) => start + tail)] : tails;
}

/** A UUID, or else a word with a digit. A dash ends one, so that `admin-1700000000` is never taken for `guest-…`. */
const NUMBERED_WORD = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<![a-z\d.:])[a-z.:]*\d[a-z\d.:]*/gi;

/** A title with its numbered words taken out, except those that `mask` says do not vary. */
function shapeOf(id: string, mask: string): string {
  let nth = 0;
  return id.replace(NUMBERED_WORD, (word) => (mask[nth++] === '0' ? word : '#'));
}
