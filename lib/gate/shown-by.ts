import type { Baseline } from '../verdicts/baseline.js';
import { matchTests } from '../verdicts/match-tests.js';
import { problemOf } from '../verdicts/own-run.js';
import type { JudgedCheck } from './check.js';
import { runCheck } from './run-check.js';
import type { Tree } from './run.js';
import type { Harness, Log } from './testbed.js';

/** Runs the draft's tests on the base's source. Those that fail there, and pass on the draft, show the change. */
export async function testsFailingWithoutChange(
  harness: Harness,
  { check, own }: JudgedCheck,
  tree: Tree,
  base: Baseline,
  log: Log,
): Promise<string[]> {
  const run = await harness.inSlot(() => runCheck(harness, tree, check, base));
  await log(`check:${check.name} on the base's source`, `$ ${check.run}\n${run.log}`);
  if (!own.cases) return problemOf(own) === null && problemOf(run) !== null ? [check.name] : [];

  const passing = own.cases.filter(({ status }) => status === 'passed').map(({ id }) => id);
  const { same } = matchTests(passing, run.cases ?? []);
  const passedBefore = new Set(base.tests?.passed);
  // Where its file does not load, a test is missing from the report. An old test of that file shows nothing.
  const isMissing = (id: string): boolean => !same.has(id) && !passedBefore.has(id) && problemOf(run) !== null;
  return passing.filter((id) => same.get(id)?.status === 'failed' || isMissing(id));
}
