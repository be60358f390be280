import type { Baseline, CheckRun } from './baseline.js';
import { isRedForNoKnownTest } from './held-run.js';
import { matchTests } from './match-tests.js';
import type { RetiredTest } from './verdict.js';

// Where the base hung, or a test file did not load on it, nobody knows which tests ought to run. A test that is skipped
// or left out may then be the draft's doing, so it counts as retired, and somebody has to accept that.

const NO_BASELINE = 'there is no baseline for it';

/** Whether a check that reads a report has tests that the base could not tell of. */
export function lacksBaseline(base: Baseline): boolean {
  return base.tests === null || base.tests.unloaded.length > 0 || isRedForNoKnownTest(base);
}

/** `declared` are the titles that stand in the test files which the base did not run. */
export function unaccountedTests(
  base: Baseline,
  run: CheckRun,
  declared: { file: string; title: string }[],
): RetiredTest[] {
  const cases = run.cases ?? [];
  const { passed = [], failed = [], skipped = [] } = base.tests ?? {};
  const { fresh } = matchTests([...passed, ...failed, ...skipped], cases);
  const reported = cases.map(({ id }) => id).join('\n');
  return [
    ...fresh
      .filter(({ status }) => status === 'skipped')
      .map(({ id }) => ({ id, why: `it is skipped, and ${NO_BASELINE}` })),
    ...declared
      .filter(({ title }) => !reported.includes(title))
      .map(({ file, title }) => ({ id: `${file} > ${title}`, why: `it did not run, and ${NO_BASELINE}` })),
  ];
}
