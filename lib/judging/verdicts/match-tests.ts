import { LIMITS } from '../../common/limits.js';
import { groupedBy, prefixFinder, queuesOf } from '../../common/lists.js';
import { tailsAfter } from '../../common/text.js';
import { closeShapeOf, looseShapeOf, maskedShapeOf, VOLATILE } from './title-shapes.js';

export interface Matching<Case> {
  /** For an id of the earlier run, the same test in the later one. */
  same: Map<string, Case>;
  /** Ids that were no test, but a suite that threw before its tests were declared. Those tests are there now. */
  suites: Set<string>;
  /** The ids among `same` that were found only by the form of their title. */
  varied: string[];
  /** Tests that the earlier run did not have. */
  fresh: Case[];
}

/** For each id whose title differs from run to run, its mask. While that is `unknown`, all beside a number may differ. */
export type Varying = Map<string, string> | 'unknown';

/** Finds each test of an earlier run in a later one. Without `varying`, the numbers of a title with a long one may differ. */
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

  const mayVary = missing().filter((id) => (varying instanceof Map ? varying.has(id) : VOLATILE.test(id)));
  const volatile = mayVary.length > 0 ? [...unmatched.values()].filter(({ id }) => VOLATILE.test(id)) : [];
  const pairByShape = (ids: string[], tests: Case[], shapeOf: (id: string) => string): void => {
    const ofShape = queuesOf(tests, ({ id }) => [shapeOf(id)], isFree);
    for (const id of ids) if (!same.has(id)) pair(id, ofShape(shapeOf(id)));
  };
  if (varying instanceof Map) {
    const alike = groupedBy(volatile, ({ id }) => looseShapeOf(id));
    for (const [shape, ofShape] of groupedBy(mayVary, looseShapeOf))
      for (const [mask, ids] of groupedBy(ofShape, (id) => varying.get(id) ?? ''))
        pairByShape(ids, alike.get(shape) ?? [], (id) => maskedShapeOf(id, mask));
  } else {
    pairByShape(mayVary, volatile, closeShapeOf);
    if (varying === 'unknown') pairByShape(mayVary, volatile.filter(isFree), looseShapeOf);
  }
  const varied = mayVary.filter((id) => same.has(id));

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
