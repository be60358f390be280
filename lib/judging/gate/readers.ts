import { join, posix } from 'node:path';
import { ancestors } from '../../common/paths.js';
import { entryAt } from '../../workspace/disk/scan.js';
import { isFileOfNodeTest } from '../reports/junit.js';
import type { ReportOrigin } from '../reports/test-cases.js';
import { parseTestReport, type TestReport } from '../reports/test-report.js';
import { parseXml } from '../reports/xml.js';
import { saysKilled } from './outcome.js';

// Reads what a check has written. `readAside` may run these on another thread, so they take and give plain data.

export { lastMatch } from './outcome.js';

export interface Report extends TestReport {
  /** Files that node:test passed although no test ran in them, relative to where the check runs. */
  silentFiles: string[];
  /** Whether it tells of a test process that was killed from outside. */
  wasKilled: boolean;
}

/** `dir`, where the check runs, and the report's `path` are relative to `root`. */
interface ReportPlace {
  root: string;
  /** The root's path within a sandbox. */
  fixedRoot: string;
  dir: string;
  path: string;
}

export function readReport({ content, ...place }: ReportPlace & { content: Uint8Array }): Report {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  const origin = originOf(place);
  const { cases, isPrinted } = parseTestReport(bytes, origin);
  const silentFiles = isPrinted ? [] : silentFilesOf(bytes).flatMap((file) => origin.findFile([file]) ?? []);
  return { cases, isPrinted, silentFiles, wasKilled: bytes.includes('SIGKILL') && saysKilled(bytes.toString()) };
}

function silentFilesOf(bytes: Buffer): string[] {
  // Only node:test writes this class name, so other reports need not be parsed again.
  if (!bytes.includes('classname="test"')) return [];
  return parseXml(new TextDecoder().decode(bytes).trimStart()).flatMap((root) =>
    root.children
      .filter((one) => one.children.length === 0 && isFileOfNodeTest(one, root))
      .map(({ attributes }) => attributes.name ?? ''),
  );
}

/** Ties the paths in a report to the workspace. */
function originOf({ root, fixedRoot, dir, path: reportPath }: ReportPlace): ReportOrigin {
  // A runner's paths start at its own project, which is where it left the report or some folder above.
  const projects = [...ancestors(reportPath), ''].toSorted((a, b) => b.length - a.length);
  const known = new Map<string, string | undefined>();

  function placesOf(path: string): string[] {
    if (!posix.isAbsolute(path)) return projects.map((project) => posix.join(project, path));
    return [root, fixedRoot].map((start) => posix.relative(start, path));
  }

  function isFile(place: string): boolean {
    return !place.startsWith('../') && entryAt(join(root, place))?.kind === 'file';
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
    withFixedRoot: (text) => text.replaceAll(root, fixedRoot),
  };
}
