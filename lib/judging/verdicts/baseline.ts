import type { TestCase } from './verdict.js';

/** What one run of a check came to, before it is held against the base. */
export interface CheckRun {
  /** A timeout, a server that never came up, a changed file that was to stay: nothing excuses these. */
  fault: string | null;
  /** A wrong exit code, which a failing test accounts for. */
  badExit: string | null;
  /** Why there is no report, in a check that should leave one. */
  badReport: string | null;
  badMetric: string | null;
  timedOut: boolean;
  /** Null with no report. */
  cases: (TestCase & { placeholder: boolean })[] | null;
  /** Files that declare tests, and that node:test passed although none ran. */
  silentFiles: string[];
}

/** How a check fared on the base. It is stored as JSON. */
export interface Baseline {
  passed: boolean;
  timedOut: boolean;
  /** Null where the check left no report. */
  tests: {
    passed: string[];
    failed: string[];
    skipped: string[];
    /** Files and suites that failed as a whole, so that their tests are not known. */
    unloaded: Pick<TestCase, 'id' | 'file'>[];
    silentFiles: string[];
  } | null;
  /** Files that a check otherwise has to leave alone, and that this one rewrites on the untouched base. */
  rewrites: string[];
}

/** By the check's name. */
export type Baselines = Record<string, Baseline>;

export function baselineOf(run: CheckRun, passed: boolean, rewrites: string[]): Baseline {
  const { cases, timedOut, silentFiles } = run;
  if (!cases) return { passed, timedOut, tests: null, rewrites };
  const idsOf = (status: TestCase['status']): string[] =>
    cases.filter((test) => test.status === status && !test.placeholder).map(({ id }) => id);
  const unloaded = cases.filter((test) => test.placeholder).map(({ id, file }) => ({ id, file }));
  const tests = { passed: idsOf('passed'), failed: idsOf('failed'), skipped: idsOf('skipped'), unloaded, silentFiles };
  return { passed, timedOut, tests, rewrites };
}

const WHOLE = / \(as a whole\)( #\d+)?$/;

/** What a placeholder stands for, as a report names it when that file is skipped. */
export function nameOfUnloaded(id: string): string {
  return id.replace(WHOLE, '');
}
