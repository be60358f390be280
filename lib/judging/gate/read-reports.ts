import { existsSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { messageOf, StepError } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { ancestors } from '../../common/paths.js';
import { WORKSPACE } from '../../workspace/commands/confine.js';
import { entryAt, readPlainFile, scan } from '../../workspace/disk/scan.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import { NO_ORIGIN, type ReportedCase, whatIsTooMuch, withUniqueIds } from '../reports/test-cases.js';
import { readAside } from './read-aside.js';
import type { Report } from './readers.js';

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

/** Such a report is read in less time than a thread takes to start. */
const SMALL_BYTES = MIB / 16;

/** What a check's reports hold, or why there are none to read. */
export async function readReports(
  workspace: Workspace,
  dir: string,
  glob: string,
  signal?: AbortSignal,
): Promise<Report | string> {
  const paths = await findReports(workspace, dir, glob);
  if (paths.length === 0) return `it left no report at ${glob}`;
  const { readReport } = await import('./readers.js');
  const root = realpathSync(workspace.root);
  const cases: ReportedCase[] = [];
  const silentFiles: string[] = [];
  let [wasKilled, isPrinted, hasPlaceholder] = [false, false, false];
  let nameChars = 0;
  for (const path of paths) {
    signal?.throwIfAborted();
    const content = await readPlainFile(join(root, path), LIMITS.reportBytes + 1);
    if (!content) return `the report ${path} is not a plain file`;
    if (content.length > LIMITS.reportBytes) return `the report ${path} is over ${LIMITS.reportBytes / MIB} MiB`;
    let report: Report;
    try {
      const input = { content, root, fixedRoot: WORKSPACE, dir, path };
      report = content.length > SMALL_BYTES ? await readAside('readReport', input, signal) : readReport(input);
    } catch (error) {
      if (error instanceof StepError || signal?.aborted) throw error;
      return `the report ${path} cannot be read: ${messageOf(error)}`;
    }
    const name = packageOf(posix.relative(`/${dir}`, `/${path}`), glob);
    for (const one of report.cases) {
      cases.push({ ...one, id: name ? `${name} > ${one.id}` : one.id, ...(paths.length > 1 && { report: path }) });
      hasPlaceholder ||= one.placeholder;
      nameChars += one.id.length;
    }
    const surplus = whatIsTooMuch(cases.length, nameChars);
    if (surplus) return `its reports hold ${surplus}`;
    for (const file of report.silentFiles) silentFiles.push(file);
    isPrinted ||= report.isPrinted;
    wasKilled ||= hasPlaceholder && report.wasKilled;
  }
  return { cases: withUniqueIds(cases, NO_ORIGIN), isPrinted, wasKilled, silentFiles };
}
