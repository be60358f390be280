import { type Baseline, baselineOf, type CheckRun } from '../../../../lib/judging/verdicts/baseline.js';
import type { CheckBar, CheckOutcome } from '../../../../lib/judging/verdicts/own-run.js';

const STATUSES = { '+': 'passed', '-': 'failed', '~': 'skipped', '!': 'failed' } as const;

/**
 * A run from a line such as `+a, -b`: `+` passed, `-` failed, `~` skipped, and `!` is a file that did not load.
 * `green`, `red` and `hangs` are runs with no report.
 */
export function runOf(line: string, more: Partial<CheckRun> = {}): CheckRun {
  const timedOut = line === 'hangs';
  const cases = /^\w/.test(line) ? null : line.split(', ').map(caseOf);
  const isRed = cases ? cases.some(({ status }) => status === 'failed') : line !== 'green';
  const faults = { fault: timedOut ? 'timed out' : null, badExit: isRed ? 'exit code 1' : null };
  return { ...faults, badReport: null, badMetric: null, timedOut, cases, silentFiles: [], ...more };
}

function caseOf(word: string) {
  const placeholder = word.startsWith('!');
  const id = word.slice(1) + (placeholder ? ' (as a whole)' : '');
  return { id, status: STATUSES[word[0] as keyof typeof STATUSES], message: '', placeholder };
}

export function baseOf(line: string, more: Partial<CheckRun> = {}): Baseline {
  const run = runOf(line, more);
  return baselineOf(run, run.badExit === null, []);
}

export function barOf(base: Baseline, more: Partial<CheckBar> = {}): CheckBar {
  return { name: 'check', minTests: 1, base, mayFail: null, changesTests: false, ...more };
}

/** An outcome as a line such as `fails a, b`. */
export function said({ problem, failedTests, retired, stillFailing }: CheckOutcome): string {
  const list = (tests: { id: string }[]) => [...new Set(tests.map(({ id }) => id))].join(', ');
  if (problem !== null) return `fails ${list(failedTests)}`.trim();
  if (retired.length > 0) return `retires ${list(retired)}`;
  return stillFailing.length > 0 ? `excuses ${stillFailing.join(', ')}` : 'passes';
}
