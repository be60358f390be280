import { existsSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import picomatch from 'picomatch';
import { messageOf } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { ancestors } from '../../common/paths.js';
import type { Check } from '../../rubric/rubric.js';
import { WORKSPACE } from '../../workspace/commands/confine.js';
import { entryAt, readPlainFile, scan } from '../../workspace/disk/scan.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import { NO_ORIGIN, type ReportedCase, type ReportOrigin, withUniqueIds } from '../reports/test-cases.js';
import type { TestReport } from '../reports/test-report.js';
import type { Baseline, CheckRun } from '../verdicts/baseline.js';
import type { CheckResult } from '../verdicts/verdict.js';
import type { Harness } from './harness.js';
import { saysKilled } from './outcome.js';
import {
  explainReadOnly,
  readOnlyFiles,
  type Run,
  runRubricCommand,
  throwIfKilled,
  type Tree,
  withTree,
} from './run.js';

// Runs one check once, and reads its test reports.

/** One run of one check on one tree. */
export interface FinishedRun extends CheckRun, Pick<Run, 'result' | 'log' | 'excerpt' | 'rewrote'> {
  metric: CheckResult['metric'];
  /** Those of the tree's expected files that were there afterwards. */
  made: string[];
}

/** Otherwise one file that pytest cannot import on the base would leave no baseline for any other. */
const RUN_EVERY_FILE = { PYTEST_ADDOPTS: '--continue-on-collection-errors' };
const DECLARES_TESTS = /^(await )?(test|it|describe|suite)\(/m;

/** With no `base`, the tree is trusted: nothing in it is read-only, and what the check rewrites is noted. */
export function runCheck(harness: Harness, tree: Tree, check: Check, base: Baseline | null): Promise<FinishedRun> {
  const { dir, redact } = harness.confinement;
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

    const read = check.junit ? await readReports(workspace, dir, check.junit) : null;
    const report = typeof read === 'string' ? null : read;
    if (report?.wasKilled) throwIfKilled({ ...run.result, exitCode: null });
    // A read-only error may appear only in the report, so explain it there too.
    const explained = (message: string): string => redact(message) + (message && explainReadOnly(message, readOnly));
    const metric = check.metric && judgeMetric(run.result.output, check.metric);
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
    };
  });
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

function judgeMetric(
  output: string,
  { pattern, min, max }: NonNullable<Check['metric']>,
): Pick<CheckResult, 'metric' | 'problem'> {
  const lastMatch = [...stripVTControlCharacters(output).matchAll(new RegExp(pattern, 'gm'))].at(-1);
  const text = lastMatch?.[1]?.trim();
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

/** The files that a `junit` glob names. Links are not followed, since the draft decides where they lead. */
async function findReports({ root }: Workspace, dir: string, glob: string): Promise<string[]> {
  const { base, glob: rest } = picomatch.scan(posix.normalize(glob));
  const start = posix.join(dir, base);
  const throughLink = ancestors(start).some((folder) => entryAt(join(root, folder))?.kind !== 'folder');
  if (throughLink || !existsSync(join(root, start))) return [];
  const matches = rest ? picomatch(rest, { dot: true }) : (path: string) => path === '';
  // A dependency may ship a report, and a workspace's packages may be copied among the dependencies.
  const isForeign = (name: string): boolean => ['node_modules', '.git'].includes(name) && !rest.includes(name);
  const found = [...(await scan(root, [start], isForeign))].filter(([, { kind }]) => kind !== 'folder');
  const paths = found.map(([path]) => posix.normalize(path));
  return paths.filter((path) => matches(posix.relative(start, path))).toSorted();
}

/** The folders that a glob's wildcards stand for, such as a workspace's package. The others are alike for all. */
function packageOf(report: string, glob: string): string {
  const { base, glob: rest } = picomatch.scan(posix.normalize(glob));
  const folders = posix.relative(`/${base}`, `/${report}`).split('/').slice(0, -1);
  const fixed = folders.findIndex((folder) => rest.split('/').includes(folder));
  return (fixed === -1 ? folders : folders.slice(0, fixed)).join('/');
}

interface Report extends TestReport {
  /** Files that node:test passed although no test ran in them, relative to where the check runs. */
  silentFiles: string[];
  /** Whether it tells of a test process that was killed from outside. */
  wasKilled: boolean;
}

/** What a check's reports hold, or why there are none to read. */
export async function readReports(workspace: Workspace, dir: string, glob: string): Promise<Report | string> {
  const paths = await findReports(workspace, dir, glob);
  if (paths.length === 0) return `it left no report at ${glob}`;
  const { parseTestReport } = await import('../reports/test-report.js');
  const cases: ReportedCase[] = [];
  const silent: string[] = [];
  let wasKilled = false;
  let isPrinted = false;
  for (const path of paths) {
    const bytes = await readPlainFile(join(workspace.root, path), LIMITS.reportBytes + 1);
    if (!bytes) return `the report ${path} is not a plain file`;
    if (bytes.length > LIMITS.reportBytes) return `the report ${path} is over ${LIMITS.reportBytes / MIB} MiB`;
    try {
      const origin = originOf(workspace.root, dir, path);
      const report = parseTestReport(bytes, origin);
      const name = packageOf(posix.relative(`/${dir}`, `/${path}`), glob);
      for (const one of report.cases) cases.push(name ? { ...one, id: `${name} > ${one.id}` } : one);
      isPrinted ||= report.isPrinted;
      if (!report.isPrinted)
        silent.push(...(await silentFilesOf(bytes)).flatMap((file) => origin.findFile([file]) ?? []));
      wasKilled ||=
        cases.some(({ placeholder }) => placeholder) && bytes.includes('SIGKILL') && saysKilled(bytes.toString());
    } catch (error) {
      return `the report ${path} cannot be read: ${messageOf(error)}`;
    }
  }
  return { cases: withUniqueIds(cases, NO_ORIGIN), isPrinted, wasKilled, silentFiles: silent };
}

async function silentFilesOf(bytes: Buffer): Promise<string[]> {
  // Only node:test writes this class name, so other reports need not be parsed again.
  if (!bytes.includes('classname="test"')) return [];
  const [{ parseXml }, { isFileOfNodeTest }] = await Promise.all([
    import('../reports/xml.js'),
    import('../reports/junit.js'),
  ]);
  return parseXml(new TextDecoder().decode(bytes).trimStart()).flatMap((root) =>
    root.children
      .filter((one) => one.children.length === 0 && isFileOfNodeTest(one, root))
      .map(({ attributes }) => attributes.name ?? ''),
  );
}

/** Ties the paths in a report to the workspace. `dir`, where the check runs, and `report` are relative to `root`. */
function originOf(root: string, dir: string, report: string): ReportOrigin {
  const realRoot = realpathSync(root);
  // A runner's paths start at its own project, which is where it left the report or some folder above.
  const projects = [...ancestors(report), ''].toSorted((a, b) => b.length - a.length);
  const known = new Map<string, string | undefined>();

  function placesOf(path: string): string[] {
    if (!posix.isAbsolute(path)) return projects.map((project) => posix.join(project, path));
    return [realRoot, WORKSPACE].map((start) => posix.relative(start, path));
  }

  function isFile(place: string): boolean {
    return !place.startsWith('../') && entryAt(join(realRoot, place))?.kind === 'file';
  }

  return {
    findFile(paths) {
      const key = paths.join('\0');
      if (!known.has(key)) {
        const place = paths.flatMap(placesOf).find(isFile);
        known.set(key, place && posix.relative(`/${dir}`, `/${place}`));
      }
      return known.get(key);
    },
    withFixedRoot: (text) => text.replaceAll(realRoot, WORKSPACE),
  };
}
