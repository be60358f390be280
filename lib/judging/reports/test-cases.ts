import { stripVTControlCharacters } from 'node:util';
import { clip } from '../../common/text.js';
import type { TestCase } from '../verdicts/verdict.js';

/**
 * A placeholder is a failure that stands for a whole file or suite, such as one that did not load. Once the fault
 * is mended it leaves the report, so it must not be among the tests that have to pass later.
 */
export type ReportedCase = TestCase & { placeholder: boolean };

/** What a parser needs to know of the workspace in which a report was written. */
export interface ReportOrigin {
  /** The first of these paths, as a runner gives them, that is a file there. It is relative to where the check runs. */
  findFile(paths: string[]): string | undefined;
  /** Gives the workspace's own folder, which differs from run to run, one fixed name. */
  withFixedRoot(text: string): string;
}

/** For a report that is read apart from any workspace. */
export const NO_ORIGIN: ReportOrigin = { findFile: () => undefined, withFixedRoot: (text) => text };

/** Ends a placeholder's id. */
export const WHOLE = ' (as a whole)';
const MESSAGE_CHARS = 1500;

export function idOf(parts: string[]): string {
  const names = parts.map((part) => withoutFolders(printable(part).replace(/\s+/g, ' ').trim())).filter(Boolean);
  return names.filter((name, i) => name !== names[i - 1]).join(' > ') || 'the test run';
}

export function failureMessage(text: string): string {
  return clip(printable(text).trim(), MESSAGE_CHARS);
}

export function placeholderFor(parts: string[], message: string): TestCase {
  return { id: idOf(parts) + WHOLE, status: 'failed', message: failureMessage(message) };
}

export function inFile(test: TestCase, file: string | undefined): TestCase {
  return file === undefined ? test : { ...test, file };
}

export function withUniqueIds(cases: TestCase[], origin: ReportOrigin): ReportedCase[] {
  const counts = new Map<string, number>();
  return cases.map((test) => {
    const shared = origin.withFixedRoot(test.id);
    let id = shared;
    while (counts.has(id)) {
      const count = (counts.get(shared) ?? 1) + 1;
      counts.set(shared, count);
      id = `${shared} #${count}`;
    }
    counts.set(id, 1);
    return { ...test, id, placeholder: test.status === 'failed' && shared.endsWith(WHOLE) };
  });
}

/** An absolute path holds the workspace's name, which differs from run to run. */
function withoutFolders(name: string): string {
  return name
    .replace(/^(?:[A-Za-z]:)?[\\/].*[\\/]([^\\/]+\.(?:[cm]?[jt]sx?|py|rb|php|xml))$/, '$1')
    .replace(/(?<=[\s[('"=]|file:\/\/)\/(?:[^\s/]+\/){3,}(?=[^\s/]+\.\w)/g, '…/');
}

/** Postgres takes no NUL and no half of a surrogate pair, and people want no colour codes. */
function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|\p{Surrogate}/gu, '');
}
