import { join, posix } from 'node:path';
import { LIMITS } from '../common/limits.js';
import { readPlainFile } from '../disk/scan.js';
import type { CheckResult } from '../verdicts/verdict.js';
import type { Report } from './report.js';

/**
 * What a check's report showed on the base: the tests that passed or failed, and two kinds of marked entry, for a
 * file that failed as a whole and for one in which no test ran.
 */
export type Baseline = string[];

const WHOLE = / \(as a whole\)( #\d+)?$/;
const SILENT = ' (with no test)';
const DECLARES_TESTS = /^(await )?(test|it|describe|suite)\(/m;

export function baselineOf({ cases, silentFiles }: Report): Baseline {
  return [
    ...cases.filter(({ status }) => status !== 'skipped').map(({ id }) => id),
    ...silentFiles.map((file) => file + SILENT),
  ];
}

/** What ran on the base and has to run now, but did not. `folder` is where the check runs in the base's own tree. */
export async function lostTests(
  report: Report,
  baseline: Baseline,
  folder: string,
): Promise<CheckResult['failedTests']> {
  const statuses = new Map(report.cases.map(({ id, status }) => [id, status]));
  const lost = baseline.flatMap((entry) => {
    const id = entry.replace(WHOLE, '');
    if (statuses.get(id) === 'skipped') return [{ id, message: 'it ran on the base, and now is skipped' }];
    // A placeholder leaves the report once its file loads.
    const excused = statuses.has(id) || id !== entry || entry.endsWith(SILENT);
    return excused ? [] : [{ id, message: 'it ran on the base, and now does not run' }];
  });
  // Names alone would miss a file that never loaded on the base, or whose tests' names a new file has taken.
  for (const file of report.silentFiles) {
    if (baseline.includes(file + SILENT) || posix.normalize(file).startsWith('../')) continue;
    const source = await readPlainFile(join(folder, file), LIMITS.logBytes);
    if (source && DECLARES_TESTS.test(source.toString()))
      lost.push({ id: file, message: 'the file exited before any of its tests ran' });
  }
  return lost;
}
