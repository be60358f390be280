/** A time, a port, a random number or a hash: what differs in a title from run to run. */
const VOLATILE = /\d{4}|\b(?=[a-f]*\d)[\da-f]{8}/i;

export interface Matching<Case> {
  /** For an id of the earlier run, the same test in the later one. */
  same: Map<string, Case>;
  /** Ids that were no test, but a suite that threw before its tests were declared. Those tests are there now. */
  suites: Set<string>;
  /** Tests that the earlier run did not have. */
  fresh: Case[];
}

/** Finds each test of an earlier run in a later one. `stable` are ids that are known never to vary. */
export function matchTests<Case extends { id: string }>(
  earlier: string[],
  later: Case[],
  stable: Set<string> = new Set(),
): Matching<Case> {
  const unmatched = new Map(later.map((test) => [test.id, test]));
  const same = new Map<string, Case>();
  const pair = (id: string, test: Case | undefined): void => {
    if (!test) return;
    same.set(id, test);
    unmatched.delete(test.id);
  };
  for (const id of earlier) pair(id, unmatched.get(id));

  const byShape = new Map<string, Case[]>();
  for (const test of unmatched.values()) {
    if (!VOLATILE.test(test.id)) continue;
    const shape = shapeOf(test.id);
    byShape.set(shape, [...(byShape.get(shape) ?? []), test]);
  }
  for (const id of earlier) {
    if (!same.has(id) && !stable.has(id) && VOLATILE.test(id)) pair(id, byShape.get(shapeOf(id))?.shift());
  }

  // ava puts before a title as much of its file's path as tells the files apart. One more file can lengthen that.
  for (const id of later.some((test) => test.id.includes(' › ')) ? earlier : []) {
    if (!same.has(id))
      pair(
        id,
        [...unmatched.values()].find((test) => hasLongerPath(test.id, id)),
      );
  }

  const fresh = [...unmatched.values()];
  const parents = new Set(fresh.flatMap(({ id }) => parentsOf(id)));
  return { same, fresh, suites: new Set(earlier.filter((id) => !same.has(id) && parents.has(id))) };
}

/** The name of a workspace's package may stand before both. */
function hasLongerPath(longer: string, id: string): boolean {
  const start = /^\S+ > /.exec(id)?.[0] ?? '';
  return longer.endsWith(` › ${id}`) || (longer.startsWith(start) && longer.endsWith(` › ${id.slice(start.length)}`));
}

/** A title with every word that holds a digit taken out. */
function shapeOf(id: string): string {
  return id.replace(/[\w.:+-]*\d[\w.:+-]*/g, '#');
}

function parentsOf(id: string): string[] {
  const parts = id.split(' > ');
  return parts.slice(1).map((_, i) => parts.slice(0, i + 1).join(' > '));
}
