/** Node 20 has no `Map.groupBy`. */
export function groupedBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** The lines that are left once each of `meant` has been taken away one time. */
export function surplus(lines: string[], meant: string[]): string[] {
  const left = new Map<string, number>();
  for (const line of meant) left.set(line, (left.get(line) ?? 0) + 1);
  return lines.filter((line) => {
    const count = left.get(line) ?? 0;
    left.set(line, count - 1);
    return count <= 0;
  });
}

/** Gives a function that tells whether any of these texts starts with a prefix, by a binary search. */
export function prefixFinder(texts: string[]): (prefix: string) => boolean {
  let sorted: string[] | undefined;
  return (prefix) => {
    sorted ??= texts.toSorted();
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((sorted[middle] ?? '') < prefix) low = middle + 1;
      else high = middle;
    }
    return sorted[low]?.startsWith(prefix) ?? false;
  };
}

/** Gives a function that hands out the items filed under a key, in their order, passing over those that are taken. */
export function queuesOf<T>(
  items: Iterable<T>,
  keysOf: (item: T) => string[],
  isFree: (item: T) => boolean,
): (key: string) => T | undefined {
  const queues = new Map<string, T[]>();
  for (const item of [...items].toReversed()) {
    for (const key of keysOf(item)) if (!queues.get(key)?.push(item)) queues.set(key, [item]);
  }
  return (key) => {
    const queue = queues.get(key) ?? [];
    while (queue.length > 0 && !isFree(queue.at(-1) as T)) queue.pop();
    return queue.at(-1);
  };
}
