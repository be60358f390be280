import { LIMITS } from '../../common/limits.js';
import { groupedBy, prefixFinder, queuesOf } from '../../common/lists.js';
import { plural, tailsAfter } from '../../common/text.js';
import { type Baseline, type CheckRun, mayBeForged } from './baseline.js';
import { type Matching, matchTests, type Varying } from './match-tests.js';
import {
  type CheckBar,
  type CheckOutcome,
  type FailedTest,
  filesThatDidNotRun,
  isAllowedToFail,
  isFailed,
  type KnownTests,
  matchKnown,
  NOTHING_AMISS,
  problemOf,
  stillDue,
} from './own-run.js';
import type { RetiredTest, TestCase } from './verdict.js';

// The held run is the draft with every test path as the base has it. It is judged once the own run has passed.

const HELD = "with the base's tests in place of the draft's";

/** What failed on the base is the task, and has to pass here. What passed there and does not pass here is retired. */
export function judgeHeldRun(bar: CheckBar, base: Baseline, held: CheckRun, own: CheckRun): CheckOutcome {
  if (!base.tests || !held.cases) return judgeAsWhole(bar, base, held, own);

  const known = base.tests;
  const isExcused = isAllowedToFail(bar, bar.name);
  const matching = matchKnown(known, held.cases);
  const stillRed = testsStillRed(known, matching);
  // A test that the base never reported comes from a file that did not load there, or else from the draft's code.
  const freshFailures = matching.fresh.filter(isFailed);
  const hasUnknownTests = known.unloaded.length > 0 || matching.suites.size > 0 || isRedForNoKnownTest(base);
  const unknownRed = hasUnknownTests
    ? [...freshFailures.filter((test) => !test.placeholder), ...filesThatDidNotRun(base, held)]
    : [];

  const unmet = [...stillRed.filter(({ id }) => !isAllowedToFail(bar, id)), ...unknownRed];
  if (unmet.length > 0) return failure(`${plural(unmet.length, 'test')} did not pass, as on the base`, unmet);
  const problem = problemOf(held);
  if (problem !== null && isRedForNoKnownTest(base) && !isExcused) return failure(problem, freshFailures);

  const broken = testsNowBroken(known, matching);
  const retired = (broken.length > 0 ? broken : freshFailures).map(retire);
  const isWholeExcused = isExcused && isRedForNoKnownTest(base);
  // Where the own run fails too, or tests are retired, somebody has to look in any case.
  const restsOnPrint = mayBeForged(base, held) && own.badExit === null && retired.length === 0;
  const isExitExplained = held.cases.some(isFailed) && !restsOnPrint;
  const whole = isWholeExcused ? [] : failureBeyondTests(bar, held, isExitExplained);
  return {
    ...NOTHING_AMISS,
    retired: [...retired, ...whole, ...lostInOwnRun(held, own, known.varying)],
    stillFailing: stillRed.map(({ id }) => id),
  };
}

/** Where the base or the held run left no report, the check as a whole is the one test. */
function judgeAsWhole(bar: CheckBar, base: Baseline, held: CheckRun, own: CheckRun): CheckOutcome {
  const failed = (held.cases ?? []).filter(isFailed);
  const problem = problemOf(held) ?? (failed.length > 0 ? `${plural(failed.length, 'test')} failed` : null);
  const lost = filesThatDidNotRun(base, held);
  if (problem === null && lost.length === 0) return { ...NOTHING_AMISS, retired: lostInOwnRun(held, own) };

  const why = problem ?? 'a test file did not run';
  if (!base.passed && !isAllowedToFail(bar, bar.name)) return failure(why, [...failed, ...lost]);
  // Where only the draft's own tests pass, they may hide more than what failed on the base.
  const passedOnBase = base.tests?.passed ?? (base.passed || problemOf(own) === null ? [bar.name] : []);
  const retired = passedOnBase.map((id) => ({ id, why: `${HELD}, the check fails: ${why}` }));
  return { ...NOTHING_AMISS, retired, stillFailing: base.passed ? [] : [bar.name] };
}

/** A file that did not load, or a suite that threw, leaves the report once it is mended. */
function testsStillRed(known: KnownTests, matching: Matching<TestCase>): FailedTest[] {
  const tests = known.failed.filter((id) => !matching.suites.has(id));
  const files = known.unloaded.map(({ id }) => id).filter((id) => matching.same.has(id));
  return notPassing(stillDue([...tests, ...files], known, matching), matching);
}

function testsNowBroken(known: KnownTests, matching: Matching<TestCase>): FailedTest[] {
  const noLongerSkipped = known.skipped.filter((id) => matching.same.get(id)?.status === 'failed');
  return notPassing(stillDue([...known.passed, ...noLongerSkipped], known, matching), matching);
}

function notPassing(ids: string[], { same }: Matching<TestCase>): FailedTest[] {
  return ids
    .filter((id) => same.get(id)?.status !== 'passed')
    .map((id) => ({ id, message: whatBecameOf(same.get(id)) }));
}

function retire({ id, message }: FailedTest): RetiredTest {
  return { id, why: `${HELD}: ${message}` };
}

/** A failure that no failing test accounts for retires the check itself. */
function failureBeyondTests({ name }: CheckBar, held: CheckRun, isExitExplained: boolean): RetiredTest[] {
  const badExit = isExitExplained ? null : held.badExit;
  const problem = held.fault ?? held.badMetric ?? badExit;
  return problem === null ? [] : [{ id: name, why: `${HELD}, the check fails: ${problem}` }];
}

/** Some runners leave a file that does not load out of their report, and only their exit code tells. */
function isRedForNoKnownTest({ passed, tests }: Baseline): boolean {
  return !passed && !tests?.failed.length && !tests?.unloaded.length;
}

/** Tests that pass in the held run and not in the own. Only this shows the loss of one that the base did not know. */
export function lostInOwnRun(held: CheckRun, own: CheckRun, varying?: Varying): RetiredTest[] {
  // The base's titles that vary have been looked for in the own run, each by its mask.
  const ofBase = varying instanceof Map ? matchTests([...varying.keys()], held.cases ?? [], varying).same.values() : [];
  const isOfBase = new Set(ofBase);
  const passing = (held.cases ?? [])
    .filter((test) => test.status === 'passed' && !isOfBase.has(test))
    .map(({ id }) => id);
  const lost = notPassing(passing, matchTests(passing, own.cases ?? []));
  return lost.map(({ id, message }) => ({ id, why: `in the draft's own tests, ${message}` }));
}

export function whatBecameOf(test: TestCase | undefined): string {
  if (!test) return 'it does not run';
  return test.status === 'skipped' ? 'it is skipped' : test.message || 'it fails';
}

function failure(problem: string, tests: FailedTest[]): CheckOutcome {
  const failedTests = tests.map(({ id, message, file }) => ({ id, file, message: `${HELD}: ${message}` }));
  return { ...NOTHING_AMISS, problem: `${HELD}, ${problem}`, failedTests };
}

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

/** Whether one of a run's reports ends with the file of a failing test, as one under `--bail` or `-x` does. */
export function mayHaveStopped({ cases }: CheckRun): boolean {
  return [...groupedBy(cases ?? [], ({ report }) => report ?? '').values()].some(endsAtFailure);
}

function endsAtFailure(cases: TestCase[]): boolean {
  const [failure, ...after] = fromLastFailure(cases);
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
  if (declared.length === 0) return [];
  const ids = cases.map(({ id }) => id);
  const unclaimed = new Set(ids);
  const titles = new Set(declared.map(({ title }) => title));
  const lengths = new Set(declared.map(({ title }) => title.length));
  const titlesEnding = (id: string): string[] =>
    formsOf(id).flatMap((form) => tailsAfter(` ${form}`, ' ', lengths).filter((tail) => titles.has(tail)));
  const endingIn = queuesOf(ids, titlesEnding, (id) => unclaimed.has(id));
  // node:test lists a test that has subtests only through them.
  const parents = ids.flatMap((id) =>
    tailsAfter(` > ${id}`, ' > ')
      .slice(0, LIMITS.nesting)
      .filter((tail) => tail.includes(' > ')),
  );
  const startsParent = prefixFinder(parents);
  const missing = new Set<DeclaredTest>();
  for (const test of declared.toSorted((a, b) => b.title.length - a.title.length)) {
    const id = endingIn(test.title);
    if (id !== undefined) unclaimed.delete(id);
    else if (!startsParent(`${test.title} > `)) missing.add(test);
  }
  return declared.filter((test) => missing.has(test)).map(({ file, title }) => `${file} > ${title}`);
}

/** After a title may come pytest's parameters, and the number that tells twins apart. */
function formsOf(id: string): string[] {
  const bare = id.replace(/ #\d+$/, '');
  return [...new Set([id, bare, withoutParameters(bare)])];
}

export function withoutParameters(title: string): string {
  return title.endsWith(']') ? title.replace(/(?<=\w)\[.*$/s, '') : title;
}
