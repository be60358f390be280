const KEPT = 4;

/** Remembers the last few results that were worked out from an object, for as long as that object lives. */
export function memoOf<T>(): (owner: object, key: string, make: () => T) => T {
  const owners = new WeakMap<object, Map<string, T>>();
  return (owner, key, make) => {
    const results = owners.get(owner) ?? new Map<string, T>();
    const result = results.get(key) ?? make();
    owners.set(owner, new Map([...results, [key, result] as const].slice(-KEPT)));
    return result;
  };
}
