import { LRUCache } from 'lru-cache';
import { hashOf } from '../../common/hash.js';
import type { Check } from '../../rubric/rubric.js';
import type { Baseline, CheckRun } from '../verdicts/baseline.js';
import type { Matching, Varying } from '../verdicts/match-tests.js';
import { idsOf, matchKnown } from '../verdicts/own-run.js';
import { maskOf } from '../verdicts/title-shapes.js';
import type { TestCase } from '../verdicts/verdict.js';
import type { Harness } from './harness.js';

// A title with a long number may hold a time or a port that differs in every run, or name a case that a draft has
// swapped for another. Only another run of the base can tell.

type Masks = Map<string, string>;

/** A project whose titles do vary would otherwise pay for that run in every `check` and gate. */
const knownToVary = new LRUCache<string, Masks>({ maxSize: 1_000_000, sizeCalculation: (ids) => ids.size });

/** A short random word may be the same in two runs by chance. */
const MAX_RUNS = 3;

export function withVarying(base: Baseline, varying: Varying): Baseline {
  return { ...base, tests: base.tests && { ...base.tests, varying } };
}

/** The baseline, with the titles that vary, where one of the draft's `runs` has a title with another number. */
export async function withVaryingTitles(
  harness: Harness,
  { check, base, runs }: { check: Check; base: Baseline; runs: (CheckRun | null)[] },
  runBase: () => Promise<CheckRun | null>,
): Promise<Baseline> {
  const { tests } = base;
  if (!tests) return base;
  const match = (run: CheckRun | null, varying: Varying): Matching<TestCase> =>
    matchKnown({ ...tests, varying }, run?.cases ?? []);
  const inDoubt = runs.map((run) => match(run, 'unknown').varied);
  if (inDoubt.flat().length === 0) return base;
  const unexplainedBy = (masks: Masks): string[] =>
    runs.flatMap((run, i) => {
      const { same } = match(run, masks);
      return inDoubt[i]?.filter((id) => !same.has(id)) ?? [];
    });

  const key = hashOf(harness.base.tree, check, idsOf(tests));
  const known = knownToVary.get(key);
  if (known && unexplainedBy(known).length === 0) return withVarying(base, known);
  const others = new Map<string, string[]>();
  const masks: Masks = new Map();
  for (let n = 0; n < MAX_RUNS; n++) {
    const { varied, same } = match(await runBase(), 'unknown');
    for (const id of varied) others.set(id, [...(others.get(id) ?? []), same.get(id)?.id ?? id]);
    for (const [id, titles] of others) masks.set(id, maskOf(id, titles));
    if (!unexplainedBy(masks).some((id) => masks.has(id))) break;
  }
  if (masks.size > 0) knownToVary.set(key, masks);
  return withVarying(base, masks);
}
