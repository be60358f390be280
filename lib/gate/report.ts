import { existsSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { WORKSPACE } from '../commands/confine.js';
import { messageOf } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import { ancestors } from '../common/paths.js';
import { entryAt, readPlainFile, scan } from '../disk/scan.js';
import type { Workspace } from '../disk/workspace.js';
import type { ReportedCase } from '../formats/test-cases.js';
import { originOf } from './report-origin.js';

/** The files that a `junit` glob names. Links are not followed, since the draft decides where they lead. */
export async function findReports({ root }: Workspace, dir: string, glob: string): Promise<string[]> {
  const { base, glob: rest } = picomatch.scan(posix.normalize(glob));
  const start = posix.join(dir, base);
  const throughLink = ancestors(start).some((folder) => entryAt(join(root, folder))?.kind !== 'folder');
  if (throughLink || !existsSync(join(root, start))) return [];
  const matches = rest ? picomatch(rest, { dot: true }) : (path: string) => path === '';
  const found = [...(await scan(root, [start]))].filter(([, { kind }]) => kind !== 'folder');
  const paths = found.map(([path]) => posix.normalize(path));
  return paths.filter((path) => matches(posix.relative(start, path))).toSorted();
}

export interface Report {
  cases: ReportedCase[];
  /** Files that node:test passed although no test ran in them, relative to where the check runs. */
  silentFiles: string[];
}

/** What a check's reports hold, or why there are none to read. */
export async function readReports(workspace: Workspace, dir: string, glob: string): Promise<Report | string> {
  const paths = await findReports(workspace, dir, glob);
  if (paths.length === 0) return `it left no report at ${glob}`;
  const { parseTestReport } = await import('../formats/test-report.js');
  const cases: ReportedCase[] = [];
  const silent: string[] = [];
  for (const path of paths) {
    const bytes = await readPlainFile(join(workspace.root, path), LIMITS.reportBytes + 1);
    if (!bytes) return `the report ${path} is not a plain file`;
    if (bytes.length > LIMITS.reportBytes) return `the report ${path} is over ${LIMITS.reportBytes / MIB} MiB`;
    try {
      for (const one of parseTestReport(bytes, originOf(workspace.root, dir, path))) cases.push(one);
      silent.push(...(await silentFilesOf(bytes)));
    } catch (error) {
      return `the report ${path} cannot be read: ${messageOf(error)}`;
    }
  }
  // Node 20 reports absolute paths, whose prefix depends on whether the check ran in the sandbox.
  const fromRoot = (file: string): string =>
    file.startsWith(`${WORKSPACE}/`)
      ? posix.relative(WORKSPACE, file)
      : posix.relative(realpathSync(workspace.root), file);
  return {
    cases,
    silentFiles: silent.map((file) => (posix.isAbsolute(file) ? posix.relative(dir, fromRoot(file)) : file)),
  };
}

async function silentFilesOf(bytes: Buffer): Promise<string[]> {
  // Only node:test writes this class name, so other reports need not be parsed again.
  if (!bytes.includes('classname="test"')) return [];
  const [{ parseXml }, { isFileOfNodeTest }] = await Promise.all([
    import('../formats/xml.js'),
    import('../formats/junit-placeholders.js'),
  ]);
  return parseXml(new TextDecoder().decode(bytes).trimStart()).flatMap((root) =>
    root.children
      .filter((one) => one.children.length === 0 && isFileOfNodeTest(one, root))
      .map(({ attributes }) => attributes.name ?? ''),
  );
}
