import type { Baseline, CheckRun } from './baseline.js';
import { isRedForNoKnownTest } from './held-run.js';
import { matchTests } from './match-tests.js';
import { isFailed } from './own-run.js';
import type { RetiredTest, TestCase } from './verdict.js';

// Where the base hung, or a test file did not load on it, nobody knows which tests ought to run. A test that is skipped
// or left out may then be the draft's doing, so it counts as retired, and somebody has to accept that.

const NO_BASELINE = 'there is no baseline for it';

export interface DeclaredTest {
  file: string;
  title: string;
}

/** Whether a check that reads a report has tests that the base could not tell of. */
export function lacksBaseline(base: Baseline): boolean {
  return base.tests === null || base.tests.unloaded.length > 0 || isRedForNoKnownTest(base);
}

/** `declared` are the titles that stand in the test files which the base did not run. */
export function unaccountedTests(base: Baseline, run: CheckRun, declared: DeclaredTest[]): RetiredTest[] {
  const cases = run.cases ?? [];
  const { passed = [], failed = [], skipped = [] } = base.tests ?? {};
  const { fresh } = matchTests([...passed, ...failed, ...skipped], cases);
  return [
    ...fresh
      .filter(({ status }) => status === 'skipped')
      .map(({ id }) => ({ id, why: `it is skipped, and ${NO_BASELINE}` })),
    ...notReported(declared, cases).map((id) => ({ id, why: `it did not run, and ${NO_BASELINE}` })),
  ];
}

/** Whether a run ends with the file of a failing test, as one under `--bail` or `-x` does. */
export function mayHaveStopped({ cases }: CheckRun): boolean {
  const [failure, ...after] = fromLastFailure(cases ?? []);
  const isInSameFile = ({ file }: TestCase): boolean => file !== undefined && file === failure?.file;
  return failure !== undefined && after.every((test) => test.status === 'skipped' || isInSameFile(test));
}

/** For a run that may have stopped. `declared` are the titles in all of the base's test files. */
export function unreachedTests({ cases }: CheckRun, declared: DeclaredTest[]): RetiredTest[] {
  const after = fromLastFailure(cases ?? []).slice(1);
  const lastPass = after.findLastIndex(({ status }) => status === 'passed');
  const skipped = after.slice(lastPass + 1).map(({ id }) => id);
  const why = 'it did not run, and the runner may have stopped at a failure that --allow-failing excuses';
  return [...skipped, ...notReported(declared, cases ?? [])].map((id) => ({ id, why }));
}

function fromLastFailure(cases: TestCase[]): TestCase[] {
  const last = cases.findLastIndex(isFailed);
  return last === -1 ? [] : cases.slice(last);
}

/** Each reported test answers for one title, the longest first, so that `adds zero` cannot stand in for `zero`. */
function notReported(declared: DeclaredTest[], cases: TestCase[]): string[] {
  const ids = cases.map(({ id }) => id);
  const unclaimed = new Set(ids);
  const missing = new Set<DeclaredTest>();
  for (const test of declared.toSorted((a, b) => b.title.length - a.title.length)) {
    const id = [...unclaimed].find((one) => endsInTitle(one, test.title));
    if (id !== undefined) unclaimed.delete(id);
    else if (!ids.some((one) => isSubtestOf(one, test.title))) missing.add(test);
  }
  return declared.filter((test) => missing.has(test)).map(({ file, title }) => `${file} > ${title}`);
}

/** After a title may come pytest's parameters, and the number that tells twins apart. */
function endsInTitle(id: string, title: string): boolean {
  if (!id.includes(title)) return false;
  const bare = id.replace(/ #\d+$/, '');
  return [id, bare, bare.replace(/(?<=\w)\[.*\]$/, '')].some((form) => ` ${form}`.endsWith(` ${title}`));
}

/** node:test lists a test that has subtests only through them. */
function isSubtestOf(id: string, title: string): boolean {
  return ` > ${id}`.includes(` > ${title} > `);
}
