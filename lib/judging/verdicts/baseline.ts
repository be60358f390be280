import type { Varying } from './match-tests.js';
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
  cases: (TestCase & { placeholder: boolean; mayVanish?: boolean; report?: string })[] | null;
  /** Whether the report is a runner's plain output, among which the code under test can print. */
  isPrinted?: boolean;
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
    /** Entries that may be no test of their own, such as a second try of one. */
    mayVanish?: string[];
    isPrinted?: boolean;
    /** What a second run has shown. It is set only once a draft needs it, and is not stored. */
    varying?: Varying;
  } | null;
  /** Files that a check otherwise has to leave alone, and that this one rewrites on the untouched base. */
  rewrites: string[];
  /** The files that it adds to the base. A folder stands for all in it. */
  made?: string[];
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
  const mayVanish = cases.filter((test) => test.mayVanish).map(({ id }) => id);
  return { passed, timedOut, tests: { ...tests, mayVanish, isPrinted: run.isPrinted }, rewrites };
}

/**
 * Printed lines can be forged, so they count against a draft and never excuse its exit code. The base is asked too,
 * since a draft could also print what makes its report look like one of another kind.
 */
export function mayBeForged(base: Baseline | null, run: CheckRun): boolean {
  return run.isPrinted === true || base?.tests?.isPrinted === true;
}

const WHOLE = / \(as a whole\)( #\d+)?$/;

/** What a placeholder stands for, as a report names it when that file is skipped. */
export function nameOfUnloaded(id: string): string {
  return id.replace(WHOLE, '');
}
