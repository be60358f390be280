import type { StartOptions } from '../types/options.js';
import type { Fault } from './fields.js';

interface Step {
  options: Pick<StartOptions, 'id' | 'from' | 'document'>;
  after?: string[];
}

/** What is wrong with the graph that `after` makes of a batch's entries. */
export function faultsOfOrder(steps: Step[]): Fault[] {
  const byId = new Map(steps.map((step) => [step.options.id, step]));
  const inCycle = new Set<string>();
  return steps.flatMap(({ options, after = [] }, i): Fault[] => {
    const path = ['loops', i, 'after'];
    const conflicting = (['from', 'document'] as const).find((key) => options[key] !== undefined);
    if (conflicting && after.length > 0)
      return [{ path, text: `after does not go with ${conflicting}. Leave one out.` }];
    const unknown = after.filter((id) => !byId.has(id));
    if (unknown.length > 0)
      return unknown.map((id) => ({ path, text: `after names "${id}", but no loop of this file has that id.` }));

    const cycle = options.id === undefined || inCycle.has(options.id) ? null : cycleThrough(options.id, byId);
    for (const id of cycle ?? []) inCycle.add(id);
    return cycle
      ? [{ path, text: `these loops wait for one another: ${cycle.join(' after ')}. Take one out of after.` }]
      : [];
  });
}

/** The shortest way from a step back to itself, or null. */
function cycleThrough(start: string, byId: Map<string | undefined, Step>): string[] | null {
  const ways = new Map([[start, [start]]]);
  // A Map's iterator also visits what is added to it.
  for (const [id, way] of ways) {
    for (const next of byId.get(id)?.after ?? []) {
      if (next === start) return [...way, start];
      if (!ways.has(next)) ways.set(next, [...way, next]);
    }
  }
  return null;
}
