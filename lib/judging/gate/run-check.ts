import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { LIMITS } from '../../common/limits.js';
import { ancestors } from '../../common/paths.js';
import { finishedWithin } from '../../common/time-limit.js';
import type { Check } from '../../rubric/rubric.js';
import { outermost } from '../../workspace/disk/inventory.js';
import { readPlainFile } from '../../workspace/disk/scan.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import type { Baseline, CheckRun } from '../verdicts/baseline.js';
import type { CheckResult } from '../verdicts/verdict.js';
import type { Harness } from './harness.js';
import { KilledError, lastMatch } from './outcome.js';
import { readAside } from './read-aside.js';
import { findReports, readReports } from './read-reports.js';
import { explainReadOnly, readOnlyFiles, type Run, runRubricCommand, type Tree, withTree } from './run.js';

// Runs one check once, and reads its test reports.

/** One run of one check on one tree. */
export interface FinishedRun extends CheckRun, Pick<Run, 'result' | 'log' | 'excerpt' | 'rewrote'> {
  metric: CheckResult['metric'];
  /** Those of the tree's expected files that were there afterwards. */
  made: string[];
  /** The files and folders that it added to a base, or to a whole draft that it passed. */
  added?: string[];
}

/** Otherwise one file that pytest cannot import on the base would leave no baseline for any other. */
const RUN_EVERY_FILE = { PYTEST_ADDOPTS: '--continue-on-collection-errors' };
const MAX_ADDED = 2000;
const DECLARES_TESTS = /^(await )?(test|it|describe|suite)\(/m;

/** With no `base`, the tree is trusted: nothing in it is read-only, and what the check rewrites is noted. */
export function runCheck(harness: Harness, tree: Tree, check: Check, base: Baseline | null): Promise<FinishedRun> {
  const { dir, redact, signal } = harness.confinement;
  return withTree(harness, tree, async (workspace) => {
    // Only a report that this very run writes can count.
    const stale = check.junit ? await findReports(workspace, dir, check.junit) : [];
    for (const path of stale) await workspace.unlink(path);
    const exempt = new Set([...stale, ...(base?.rewrites ?? [])]);
    const files = readOnlyFiles(harness, tree.changes).filter((path) => !exempt.has(path));
    const isTrusted = base === null;
    const readOnly = isTrusted ? [] : files;
    const run = await runRubricCommand(harness, workspace, check, {
      readOnly,
      watched: isTrusted ? files : [],
      env: check.junit ? RUN_EVERY_FILE : undefined,
    });

    const read = check.junit ? await readReports(workspace, dir, check.junit, signal) : null;
    const report = typeof read === 'string' ? null : read;
    if (report?.wasKilled && !run.result.timedOut) throw new KilledError(run.result.output);
    // A read-only error may appear only in the report, so explain it there too.
    const explained = (message: string): string => redact(message) + (message && explainReadOnly(message, readOnly));
    const metric = check.metric && (await judgeMetric(run.result.output, check.metric, signal));
    return {
      ...run,
      timedOut: run.result.timedOut,
      badReport: typeof read === 'string' ? redact(read) : null,
      badMetric: metric?.problem ?? null,
      metric: metric?.metric ?? null,
      cases: report?.cases.map((one) => ({ ...one, id: redact(one.id), message: explained(one.message) })) ?? null,
      isPrinted: report?.isPrinted,
      made: (tree.expected ?? []).filter((path) => existsSync(join(workspace.root, path))),
      silentFiles: await withTests(join(workspace.root, dir), report?.silentFiles ?? []),
      added: isTrusted || (tree.expected && !run.badExit) ? await addedTo(workspace, tree) : undefined,
    };
  });
}

async function addedTo(workspace: Workspace, { changes }: Tree): Promise<string[]> {
  const { added, lost } = await workspace.finalDifferences();
  const drafted = new Set(changes.files.flatMap(({ path }) => [...ancestors(`work/${path}`), `work/${path}`]));
  const paths = outermost(new Map([...added].filter(([path]) => !lost.has(path) && !drafted.has(path))));
  return paths.flatMap((path) => /^work\/(?!\.git\/)(.+)/s.exec(path)?.[1] ?? []).slice(0, MAX_ADDED);
}

/** Keeps the files that declare tests. node:test also runs a test folder's helpers, which rightly have none. */
async function withTests(folder: string, files: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const file of files.filter((one) => !posix.normalize(one).startsWith('../'))) {
    const source = await readPlainFile(join(folder, file), LIMITS.logBytes);
    if (source && DECLARES_TESTS.test(source.toString())) found.push(file);
  }
  return found;
}

async function judgeMetric(
  output: string,
  { pattern, min, max }: NonNullable<Check['metric']>,
  signal: AbortSignal,
): Promise<Pick<CheckResult, 'metric' | 'problem'>> {
  // The pattern is the user's, and may take for ever. Most take less time than a thread does to start.
  const quick = finishedWithin(100, () => lastMatch({ output, pattern }));
  const text = (quick ? quick.value : await readAside('lastMatch', { output, pattern }, signal))?.trim();
  // Only commas that plainly group thousands are dropped; `1,5` is no number here.
  const number = text ? Number(text.replace(/,(?=\d{3}(\D|$))/g, '')) : NaN;
  if (!Number.isFinite(number)) {
    return { metric: { value: null, min, max }, problem: `its output has no number that matches ${pattern}` };
  }
  const metric = { value: number, min, max };
  if (min !== null && number < min) return { metric, problem: `${number} is below the minimum of ${min}` };
  if (max !== null && number > max) return { metric, problem: `${number} is above the maximum of ${max}` };
  return { metric, problem: null };
}
