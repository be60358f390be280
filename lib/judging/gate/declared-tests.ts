import { posix } from 'node:path';
import { isWithin } from '../../common/paths.js';
import { textInBase } from '../../workspace/git/base.js';
import { stemOf } from '../paths/mentions.js';
import { isCode } from '../paths/names.js';
import type { Baseline, CheckRun } from '../verdicts/baseline.js';
import type { DeclaredTest } from '../verdicts/held-run.js';
import type { Harness } from './harness.js';

// Finds the base's tests in its files, where no report tells of them.

/** Matches only plain titles. One that a runner may fill in, escape or rewrite could not be found in a report. */
const TITLES = [
  /^[ \t]*(?:test|it|specify)\(\s*(['"`])(?<title>[^\\$%<>&\n]+?)\1\s*,/gm,
  /^[ \t]*(?:async )?def (?<title>test\w*)\(/gm,
  /^func (?<title>Test(?!Main\b)\w+)\(/gm,
];
/** These are seldom run by the check that runs the other tests. */
const OTHER_SUITE = /(^|\/)(e2e|cypress|playwright|benches|fixtures?|testdata)\/|\.(cy|bench|test-d)\./;

/** The test titles in the base's test files that failed to load on the base. */
export function declaredTests(harness: Harness, { tests }: Baseline, run: CheckRun): DeclaredTest[] {
  if (!tests) return allDeclaredTests(harness, run);
  const { dir } = harness.confinement;
  const files = new Set(tests.unloaded.flatMap(({ file }) => (file ? posix.join(dir, file) : [])));
  const ids = tests.unloaded.flatMap(({ id, file }) => (file ? [] : id)).join('\0');
  const isUnloaded = (path: string): boolean => files.has(path) || ids.includes(stemOf(path));
  return titlesIn(harness, testFilesOf(harness).filter(isUnloaded));
}

/** The titles in all of the base's test files that are in the language which a check has run. */
export function allDeclaredTests(harness: Harness, run: CheckRun): DeclaredTest[] {
  const isPython = (path: string): boolean => path.endsWith('.py');
  const ran = new Set((run.cases ?? []).flatMap(({ file }) => (file === undefined ? [] : isPython(file))));
  const mayRun = (path: string): boolean => ran.size === 0 || ran.has(isPython(path));
  return titlesIn(harness, testFilesOf(harness).filter(mayRun));
}

function testFilesOf({ base, paths, confinement: { dir } }: Harness): string[] {
  return [...base.files.keys()].filter(
    (path) => isCode(path) && (dir === '' || isWithin(path, dir)) && paths.isReadOnly(path) && !OTHER_SUITE.test(path),
  );
}

function titlesIn({ base }: Harness, files: string[]): DeclaredTest[] {
  return files.flatMap((file) => {
    const text = textInBase(base, file);
    const titles = TITLES.flatMap((pattern) => [...text.matchAll(pattern)].map(({ groups }) => groups?.title ?? ''));
    return titles.map((title) => ({ file, title: title.replace(/\s+/g, ' ').trim() }));
  });
}

/** Rust keeps unit tests and doc tests in the source, so a change to that may rename or remove one. */
export function holdsOwnTests({ base }: Harness, path: string): boolean {
  return path.endsWith('.rs') && base.files.has(path) && /#\[(cfg\()?[\w:]*test|```/.test(textInBase(base, path));
}
