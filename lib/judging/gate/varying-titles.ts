import { LRUCache } from 'lru-cache';
import { hashOf } from '../../common/hash.js';
import type { Check } from '../../rubric/rubric.js';
import type { Baseline, CheckRun } from '../verdicts/baseline.js';
import { idsOf, matchKnown } from '../verdicts/own-run.js';
import type { Harness } from './harness.js';

// A title with a long number may hold a time or a port that differs in every run, or name a case that a draft has
// swapped for another. Only a second run of the base can tell.

/** A project whose titles do vary would otherwise pay for that run in every `check` and gate. */
const knownToVary = new LRUCache<string, Set<string>>({ maxSize: 1_000_000, sizeCalculation: (ids) => ids.size });

/** The baseline, with its `stable` ids where one of the draft's `runs` has a title with another number. */
export async function withStableTitles(
  harness: Harness,
  { check, base, runs }: { check: Check; base: Baseline; runs: (CheckRun | null)[] },
  runBase: () => Promise<CheckRun | null>,
): Promise<Baseline> {
  const { tests } = base;
  if (!tests) return base;
  const variedIn = (run: CheckRun | null): Set<string> => matchKnown(tests, run?.cases ?? []).varied;
  const inDoubt = runs.flatMap((run) => [...variedIn(run)]);
  if (inDoubt.length === 0) return base;

  const key = hashOf(harness.base.tree, check, idsOf(tests));
  const known = knownToVary.get(key);
  const varying = known && inDoubt.every((id) => known.has(id)) ? known : variedIn(await runBase());
  if (varying.size > 0) knownToVary.set(key, varying);
  return { ...base, tests: { ...tests, stable: idsOf(tests).filter((id) => !varying.has(id)) } };
}
