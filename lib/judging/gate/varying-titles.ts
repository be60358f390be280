import { LRUCache } from 'lru-cache';
import { hashOf } from '../../common/hash.js';
import type { Check } from '../../rubric/rubric.js';
import type { Baseline, CheckRun } from '../verdicts/baseline.js';
import type { Varying } from '../verdicts/match-tests.js';
import { idsOf, matchKnown } from '../verdicts/own-run.js';
import type { Harness } from './harness.js';

// A title with a long number may hold a time or a port that differs in every run, or name a case that a draft has
// swapped for another. Only a second run of the base can tell.

/** A project whose titles do vary would otherwise pay for that run in every `check` and gate. */
const knownToVary = new LRUCache<string, Varying>({ maxSize: 1_000_000, sizeCalculation: (ids) => ids.size });

/** The baseline, with the titles that vary, where one of the draft's `runs` has a title with another number. */
export async function withVaryingTitles(
  harness: Harness,
  { check, base, runs }: { check: Check; base: Baseline; runs: (CheckRun | null)[] },
  runBase: () => Promise<CheckRun | null>,
): Promise<Baseline> {
  const { tests } = base;
  if (!tests) return base;
  const countVaried = (varying?: Varying): number =>
    runs.reduce((sum, run) => sum + matchKnown({ ...tests, varying }, run?.cases ?? []).varied.size, 0);
  const inDoubt = countVaried();
  if (inDoubt === 0) return base;

  const key = hashOf(harness.base.tree, check, idsOf(tests));
  let varying = knownToVary.get(key);
  if (!varying || countVaried(varying) < inDoubt) varying = matchKnown(tests, (await runBase())?.cases ?? []).varied;
  if (varying.size > 0) knownToVary.set(key, varying);
  return { ...base, tests: { ...tests, varying } };
}
