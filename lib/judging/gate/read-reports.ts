import { existsSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { messageOf } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { ancestors } from '../../common/paths.js';
import { WORKSPACE } from '../../workspace/commands/confine.js';
import { entryAt, readPlainFile, scan } from '../../workspace/disk/scan.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import { NO_ORIGIN, type ReportedCase, type ReportOrigin, withUniqueIds } from '../reports/test-cases.js';
import type { TestReport } from '../reports/test-report.js';
import { saysKilled } from './outcome.js';

// Finds the test reports that a check has left in its workspace, and reads them.

/** The files that a `junit` glob names. Links are not followed, since the draft decides where they lead. */
export async function findReports({ root }: Workspace, dir: string, glob: string): Promise<string[]> {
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
  const fixed = rest.replace(/\{.*\}/, '*').split('/');
  return folders.filter((folder) => !fixed.includes(folder)).join('/');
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
      for (const one of report.cases)
        cases.push({ ...one, id: name ? `${name} > ${one.id}` : one.id, ...(paths.length > 1 && { report: path }) });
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
