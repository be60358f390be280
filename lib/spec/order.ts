// The graph that `after` makes of a plan's steps. A chain may be thousands deep, so nothing here recurses.

interface Step {
  id: string;
  after: string[];
}

/** How many steps lie in a row before each. It lacks those that wait for a cycle. Unknown ids count for nothing. */
export function depthsOf(steps: Step[]): Map<string, number> {
  const nodes = new Map(steps.map(({ id }) => [id, { id, depth: 0, waitsFor: 0, next: [] as string[] }]));
  for (const { id, after } of steps) {
    const before = after.flatMap((other) => nodes.get(other) ?? []);
    for (const { next } of before) next.push(id);
    const node = nodes.get(id);
    if (node) node.waitsFor = before.length;
  }
  const ready = [...nodes.values()].filter(({ waitsFor }) => waitsFor === 0);
  // The loop also visits the steps that it adds.
  for (const { depth, next } of ready) {
    for (const node of next.flatMap((id) => nodes.get(id) ?? [])) {
      node.depth = Math.max(node.depth, depth + 1);
      if (--node.waitsFor === 0) ready.push(node);
    }
  }
  return new Map(ready.map(({ id, depth }) => [id, depth]));
}

/** Cycles that share no step, and at least one if there is any. In each, a step comes after the next. */
export function cyclesAmong(steps: Step[]): string[][] {
  const depths = depthsOf(steps);
  const stuck = new Map(steps.filter(({ id }) => !depths.has(id)).map(({ id, after }) => [id, after]));
  const seen = new Set<string>();
  return [...stuck.keys()].flatMap((start) => {
    // Each of these waits for another of them, so the walk ends on its own path, or on an earlier one.
    const path: string[] = [];
    let id = start;
    for (; !seen.has(id); id = stuck.get(id)?.find((other) => stuck.has(other)) ?? id) {
      seen.add(id);
      path.push(id);
    }
    return path.includes(id) ? [path.slice(path.indexOf(id))] : [];
  });
}
