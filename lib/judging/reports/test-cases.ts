import { stripVTControlCharacters } from 'node:util';
import { LIMITS, MIB } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import type { TestCase } from '../verdicts/verdict.js';

export type ListedCase = TestCase & {
  /** It may be no test of its own, but another try of the one before it. A later run need not have it. */
  mayVanish?: boolean;
  /** The report that lists it, where a check has several. */
  report?: string;
};

/**
 * A placeholder is a failure that stands for a whole file or suite, such as one that did not load. Once the fault
 * is mended it leaves the report, so it must not be among the tests that have to pass later.
 */
export type ReportedCase = ListedCase & { placeholder: boolean };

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

export const MOCHA_HOOK = /(^| )"(before|after) (all|each)" hook/;
export const MOCHA_DONE_TWICE = 'done() called multiple times';

export const SCRIPT = /\.[cm]?[jt]s$/;
const ABSOLUTE = /^([A-Za-z]:)?[\\/]/;
const TEST_FILE = /^\S*(\btests?[\\/-]\S*|[._-](test|spec)|\btest)\.[cm]?[jt]s$/;

/** Whether a title is really the path of a file of JavaScript tests. */
export function isScriptOfTests(title: string): boolean {
  return SCRIPT.test(title) && (ABSOLUTE.test(title) || TEST_FILE.test(title));
}

/** The files that may hold a dotted name of Python, in which classes follow the module: `tests.test_a.TestSum`. */
export function modulesOf(dotted: string): string[] {
  // No file lies that deep, and each part would cost a look at the disk.
  const parts = dotted.split('.', LIMITS.nesting);
  return parts.map((_, dropped) => `${parts.slice(0, parts.length - dropped).join('/')}.py`);
}

export function idOf(parts: string[]): string {
  const names = parts
    .map((part) => withoutFolders(printable(endsOf(part)).replace(/\s+/g, ' ').trim()))
    .filter(Boolean);
  return endsOf(names.filter((name, i) => name !== names[i - 1]).join(' > ')) || 'the test run';
}

/** Names that differ only in what is cut are then told apart as twins are. */
function endsOf(name: string): string {
  if (name.length <= LIMITS.testNameChars) return name;
  return printable(`${name.slice(0, LIMITS.testNameChars / 2 - 1)}…${name.slice(-LIMITS.testNameChars / 2)}`);
}

/** The limit that so many tests are over, if any. Each name repeats its suites', so a small report can hold much. */
export function whatIsTooMuch(tests: number, nameChars = 0): string | null {
  if (tests > LIMITS.reportTests) return `more than ${LIMITS.reportTests.toLocaleString('en-US')} tests`;
  return nameChars > LIMITS.reportBytes ? `more than ${LIMITS.reportBytes / MIB} MiB of tests' names` : null;
}

export function assertFewEnough(tests: number, nameChars = 0): void {
  const surplus = whatIsTooMuch(tests, nameChars);
  if (surplus) throw new Error(`the report holds ${surplus}`);
}

export function failureMessage(text: string): string {
  return clip(printable(text).trim(), MESSAGE_CHARS);
}

export function placeholderFor(parts: string[], message: string): TestCase {
  return { id: idOf(parts) + WHOLE, status: 'failed', message: failureMessage(message) };
}

export function inFile(test: ListedCase, file: string | undefined): ListedCase {
  return file === undefined ? test : { ...test, file };
}

const WORST_FIRST = ['failed', 'skipped', 'passed'];

/** For a runner under which no two tests share a name. A test is as good as its worst entry. */
export function withRepeatsJoined(cases: ListedCase[]): ListedCase[] {
  const byId = new Map<string, ListedCase>();
  for (const test of cases) {
    const earlier = byId.get(test.id) ?? test;
    const worse = WORST_FIRST.indexOf(test.status) < WORST_FIRST.indexOf(earlier.status) ? test : earlier;
    const messages = new Set([earlier.message, test.message]);
    byId.set(test.id, { ...worse, message: failureMessage([...messages].join('\n')) });
  }
  return [...byId.values()];
}

/** Marks each entry that may repeat an earlier one of its name, for a runner under which it may also be a twin. */
export function withRepeatsMarked(cases: ListedCase[], after: 'a failure' | 'any result'): ListedCase[] {
  const repeatable = new Set<string>();
  return cases.map((test) => {
    const mayVanish = repeatable.delete(test.id);
    if (after === 'any result' || test.status === 'failed') repeatable.add(test.id);
    return mayVanish ? { ...test, mayVanish } : test;
  });
}

export function withUniqueIds(cases: ListedCase[], origin: ReportOrigin): ReportedCase[] {
  assertFewEnough(
    cases.length,
    cases.reduce((chars, { id }) => chars + id.length, 0),
  );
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
    return { ...test, id, placeholder: test.status === 'failed' && / \(as a whole\)( #\d+)?$/.test(shared) };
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
