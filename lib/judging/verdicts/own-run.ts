import { plural } from '../../common/text.js';
import { type Baseline, type CheckRun, mayBeForged, nameOfUnloaded } from './baseline.js';
import { type Matching, matchTests } from './match-tests.js';
import type { CheckResult, RetiredTest, TestCase } from './verdict.js';

/** What a check's runs are held against. */
export interface CheckBar {
  name: string;
  minTests: number;
  /** Null where there is no base to compare with. */
  base: Baseline | null;
  /** Whether a test that fails on the base may go on failing. The check's own name stands for all of it. */
  mayFail: ((id: string) => boolean) | null;
  /** Whether the draft changes tests. Only then can a test be retired by leaving the report. */
  changesTests: boolean;
}

/** What a check's runs come to. */
export interface CheckOutcome extends Pick<CheckResult, 'problem' | 'failedTests'> {
  retired: RetiredTest[];
  stillFailing: string[];
}

export const NOTHING_AMISS: CheckOutcome = { problem: null, failedTests: [], retired: [], stillFailing: [] };

export type FailedTest = CheckOutcome['failedTests'][number];
export type KnownTests = NonNullable<Baseline['tests']>;

const NO_TESTS: KnownTests = { passed: [], failed: [], skipped: [], unloaded: [], silentFiles: [] };

export function idsOf(known: KnownTests): string[] {
  return [...known.passed, ...known.skipped, ...redIdsOf(known)];
}

function redIdsOf({ failed, unloaded }: KnownTests): string[] {
  return [...failed, ...unloaded.map(({ id }) => id)];
}

export function isFailed({ status }: TestCase): boolean {
  return status === 'failed';
}

export function problemOf({ fault, badExit, badReport, badMetric }: CheckRun): string | null {
  return fault ?? badExit ?? badReport ?? badMetric;
}

/** A base that timed out has not shown that it fails, since the machine may only have been slow. */
export function mayGoOnFailing({ mayFail, base }: CheckBar): boolean {
  return mayFail !== null && base !== null && !base.passed && !base.timedOut;
}

export function isAllowedToFail(bar: CheckBar, id: string): boolean {
  return mayGoOnFailing(bar) && bar.mayFail?.(id) === true;
}

/** Finds the base's tests in a later run. */
export function matchKnown<Case extends TestCase>(known: KnownTests, cases: Case[]): Matching<Case> {
  return matchTests(idsOf(known), cases, known.varying);
}

/** Judges the run on the whole draft. */
export function judgeOwnRun(bar: CheckBar, run: CheckRun): CheckOutcome {
  if (isExcusedAsWhole(bar, run)) return { ...NOTHING_AMISS, stillFailing: [bar.name] };
  if (!run.cases) return { ...NOTHING_AMISS, problem: problemOf(run) };

  const known = bar.base?.tests ?? NO_TESTS;
  const matching = matchKnown(known, run.cases);
  const mayFail = new Set(
    redIdsOf(known)
      .filter((id) => isAllowedToFail(bar, id))
      .map((id) => matching.same.get(id)),
  );
  const failing = run.cases.filter(isFailed);
  const excused = failing.filter((test) => mayFail.has(test));
  const failed = failing.filter((test) => !mayFail.has(test));

  const gone = testsThatNoLongerRun(known, matching);
  const retired = bar.changesTests ? gone : [];
  const lost = [...(bar.changesTests ? [] : gone), ...(bar.base ? filesThatDidNotRun(bar.base, run) : [])];

  // A failing test accounts for the exit code. Where none failed on the base, the exit code itself was its failure.
  const failsAsOnBase = excused.length > 0 || (redIdsOf(known).length === 0 && isAllowedToFail(bar, bar.name));
  const isExitExcused = failed.length === 0 && failsAsOnBase;
  const failsAsWhole = isExitExcused && run.badExit !== null && (excused.length === 0 || mayBeForged(bar.base, run));
  const passed = run.cases.filter(({ status }) => status === 'passed');
  return {
    problem:
      run.fault ??
      (isExitExcused ? null : run.badExit) ??
      whatTestsLack(failed.length, lost.length, passed.length, bar.minTests) ??
      run.badMetric,
    failedTests: [...failed.map(({ id, message, file }) => ({ id, message, file })), ...lost],
    retired: retired.map(({ id, message }) => ({ id, why: message })),
    stillFailing: [...(failsAsWhole ? [bar.name] : []), ...excused.map(({ id }) => id)],
  };
}

/** With no report from the base, the check as a whole is the one test. */
function isExcusedAsWhole(bar: CheckBar, run: CheckRun): boolean {
  const hasFailed = problemOf(run) !== null || (run.cases ?? []).some(isFailed);
  return isAllowedToFail(bar, bar.name) && !bar.base?.tests && hasFailed && run.fault === null;
}

/** Those of the base's tests that a later run has to answer for. */
export function stillDue(ids: string[], known: KnownTests, { same }: Matching<TestCase>): string[] {
  const mayVanish = new Set(known.mayVanish);
  return ids.filter((id) => same.has(id) || !mayVanish.has(id));
}

function testsThatNoLongerRun(known: KnownTests, matching: Matching<TestCase>): FailedTest[] {
  const { same, suites } = matching;
  const hadToRun = stillDue([...known.passed, ...known.failed.filter((id) => !suites.has(id))], known, matching);
  return hadToRun.flatMap((id) => {
    const status = same.get(id)?.status;
    if (status === 'skipped') return [{ id, message: 'it ran on the base, and now is skipped' }];
    return status === undefined ? [{ id, message: 'it ran on the base, and now does not run' }] : [];
  });
}

/** Names alone would miss a file that never loaded on the base, or whose tests' names a new file has taken. */
export function filesThatDidNotRun({ tests }: Baseline, run: CheckRun): FailedTest[] {
  const skipped = new Set(run.cases?.filter(({ status }) => status === 'skipped').map(({ id }) => id));
  const nowSkipped = (tests?.unloaded ?? []).map(({ id }) => nameOfUnloaded(id)).filter((id) => skipped.has(id));
  const wereSilent = new Set(tests?.silentFiles);
  const nowSilent = run.silentFiles.filter((file) => !wereSilent.has(file));
  return [
    ...nowSkipped.map((id) => ({ id, message: 'it ran on the base, and now is skipped' })),
    ...nowSilent.map((id) => ({ id, message: 'the file exited before any of its tests ran' })),
  ];
}

function whatTestsLack(failed: number, lost: number, passed: number, minTests: number): string | null {
  if (failed > 0) return `${plural(failed, 'test')} failed`;
  if (lost > 0) return `${plural(lost, 'test')} that ran on the base did not run`;
  return passed < minTests ? `${plural(passed, 'test')} passed, expected at least ${minTests}` : null;
}
