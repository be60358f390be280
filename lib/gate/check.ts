import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { redactor } from '../commands/secrets.js';
import type { Check } from '../types/rubric.js';
import type { CheckResult } from '../verdicts/verdict.js';
import { type Baseline, baselineOf, lostTests } from './baseline.js';
import { findReports, judgeTests, readReports } from './report.js';
import { runRubricCommand, type Tree, withTree } from './run.js';
import type { Testbed } from './testbed.js';

export interface CheckRun {
  result: CheckResult;
  log: string;
  ran: Baseline;
}

/** Otherwise one file that pytest cannot import on the base would leave no baseline for any other. */
const RUN_EVERY_FILE = { PYTEST_ADDOPTS: '--continue-on-collection-errors' };

/** `baseline` is null where there is no base to compare with. */
export function runCheck(
  testbed: Testbed,
  tree: Tree,
  check: Check,
  guarded: string[],
  baseline: Baseline | null,
): Promise<CheckRun> {
  const { dir, env } = testbed.confinement;
  return withTree(testbed, tree, async (workspace) => {
    // Only a report that this very run writes can count.
    const stale = check.junit ? await findReports(workspace, dir, check.junit) : [];
    for (const path of stale) await workspace.unlink(path);
    const run = await runRubricCommand(testbed, workspace, check, {
      guarded: guarded.filter((path) => !stale.includes(path)),
      env: check.junit ? RUN_EVERY_FILE : undefined,
    });

    const read = check.junit ? await readReports(workspace, dir, check.junit) : null;
    const redact = redactor(env);
    const report =
      read === null || typeof read === 'string'
        ? null
        : { ...read, cases: read.cases.map((one) => ({ ...one, id: redact(one.id), message: redact(one.message) })) };
    const lost =
      report && baseline ? await lostTests(report, baseline, join(testbed.base.template.dir, 'work', dir)) : [];
    const tests = report && judgeTests(report.cases, check.minTests, lost);
    const metric = check.metric && judgeMetric(run.result.output, check.metric);
    const problem =
      run.problem ?? (typeof read === 'string' ? redact(read) : null) ?? tests?.problem ?? metric?.problem ?? null;
    return {
      log: run.log,
      ran: report ? baselineOf(report) : [],
      result: {
        name: check.name,
        passed: problem === null,
        hidden: check.hidden,
        problem,
        exitCode: run.result.exitCode,
        durationMs: run.result.durationMs,
        metric: metric?.metric ?? null,
        tests: tests?.tests ?? null,
        failedTests: tests?.failedTests ?? [],
        excerpt: problem === null ? '' : run.excerpt,
      },
    };
  });
}

function judgeMetric(
  output: string,
  { pattern, min, max }: NonNullable<Check['metric']>,
): Pick<CheckResult, 'metric' | 'problem'> {
  const text = [...stripVTControlCharacters(output).matchAll(new RegExp(pattern, 'gm'))].at(-1)?.[1]?.trim();
  // Only commas that plainly group thousands are dropped; `1,5` is no number here.
  const number = text ? Number(text.replace(/,(?=\d{3}(\D|$))/g, '')) : NaN;
  if (!Number.isFinite(number)) {
    return { metric: { value: null, min, max }, problem: `its output has no number that matches ${pattern}` };
  }
  const problem =
    (min !== null && number < min ? `${number} is below the minimum of ${min}` : null) ??
    (max !== null && number > max ? `${number} is above the maximum of ${max}` : null);
  return { metric: { value: number, min, max }, problem };
}
