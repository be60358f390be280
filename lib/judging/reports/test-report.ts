import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import type { TestCase } from '../verdicts/verdict.js';
import { casesOfCargoTest, isCargoTest } from './cargo.js';
import { parseJunit } from './junit.js';
import { isTap } from './tap-streams.js';
import { casesOfTap } from './tap.js';
import {
  failureMessage,
  idOf,
  inFile,
  NO_ORIGIN,
  placeholderFor,
  type ReportedCase,
  type ReportOrigin,
  withRepeatsMarked,
  withUniqueIds,
} from './test-cases.js';
import { casesOfUnittest, isUnittest } from './unittest.js';

export interface TestReport {
  cases: ReportedCase[];
  /** Whether it is a runner's plain output, among which the code under test can print. */
  isPrinted: boolean;
}

/** The cases of a report in any known format, told by its content. Throws, saying why, where it cannot be believed. */
export function parseTestReport(bytes: Uint8Array, origin: ReportOrigin = NO_ORIGIN): TestReport {
  const text = new TextDecoder().decode(bytes);
  // XML may hold any of these formats, as the output of a test.
  const printed = /^\s*<(\?xml|!|testsuite)/.test(text) ? null : parsePrinted(text, origin);
  return { cases: printed ?? parseWritten(bytes, text.trimStart(), origin), isPrinted: printed !== null };
}

/** One command may start several runners. Null where the text is the output of none. */
function parsePrinted(raw: string, origin: ReportOrigin): ReportedCase[] | null {
  const text = raw.split(/\r?\n/).map(plainLine).join('\n');
  const readers = [...(isCargoTest(text) ? [casesOfCargoTest] : []), ...(isUnittest(text) ? [casesOfUnittest] : [])];
  // Beside another runner's output, a line such as "ok 1" is too little to go by.
  if (readers.length > 0 ? /^TAP version \d+$/m.test(text) : isTap(text)) readers.push(casesOfTap);
  const cases = readers.flatMap((read) => read(text, origin));
  return readers.length > 0 ? withUniqueIds(cases, origin) : null;
}

/** A very long line would make the patterns slow. Its ends say what it is. */
function plainLine(line: string): string {
  return stripVTControlCharacters(line.length > 1000 ? `${line.slice(0, 800)}…${line.slice(-200)}` : line);
}

function parseWritten(bytes: Uint8Array, text: string, origin: ReportOrigin): ReportedCase[] {
  if (text.startsWith('<')) return parseJunit(bytes, origin);
  if (isGoTestJson(text)) return parseGoTestJson(text, origin);
  if (text.startsWith('{')) return parseJestJson(text, origin);
  if (text === '') throw new Error('the report is empty');
  throw new Error(
    "the report is not JUnit XML, jest's JSON, TAP, or the output of `go test -json`, `cargo test` or `unittest -v`",
  );
}

const testResult = z.object({
  ancestorTitles: z.array(z.string()),
  title: z.string(),
  status: z.string(),
  failureMessages: z.array(z.string()).nullish(),
});
const fileResult = z.object({
  name: z.string(),
  status: z.string(),
  message: z.string().nullish(),
  assertionResults: z.array(testResult),
});
const runResult = z.object({
  success: z.boolean(),
  wasInterrupted: z.boolean().optional(),
  testResults: z.array(fileResult),
});

const SKIPPED = ['pending', 'todo', 'skipped', 'disabled'];

/** The cases of the report that `jest --json --outputFile` writes. */
function parseJestJson(text: string, origin: ReportOrigin): ReportedCase[] {
  const run = readRun(text);
  if (run.wasInterrupted) throw new Error('jest was interrupted before all of its tests had run');
  const cases = run.testResults.flatMap((result) => casesOfFile(result, origin));
  if (!run.success && !cases.some(isFailed)) {
    cases.push(placeholderFor([], 'jest says that the run failed, although no test did. See its output.'));
  }
  return withUniqueIds(cases, origin);
}

function readRun(text: string): z.output<typeof runResult> {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new Error('the report is cut off or not well-formed JSON', { cause: error });
  }
  const run = runResult.safeParse(json);
  if (run.success) return run.data;
  const field = run.error.issues[0]?.path.join('.');
  throw new Error(`the report is JSON, but not what \`jest --json\` writes: ${field} is missing or of another type`);
}

function casesOfFile(result: z.output<typeof fileResult>, origin: ReportOrigin): TestCase[] {
  const file = origin.findFile([result.name]);
  const name = file ?? result.name;
  const cases = result.assertionResults.map((test) => caseOfJestTest(test, name));
  // The file did not load, a `describe` body threw, or a hook failed outside any test.
  if (result.status === 'failed' && !cases.some(isFailed)) cases.push(placeholderFor([name], result.message ?? ''));
  return cases.map((test) => inFile(test, file));
}

function caseOfJestTest(test: z.output<typeof testResult>, fileName: string): TestCase {
  const id = idOf([fileName, ...test.ancestorTitles, test.title]);
  if (test.status === 'passed') return { id, status: 'passed', message: '' };
  if (SKIPPED.includes(test.status)) return { id, status: 'skipped', message: '' };
  return { id, status: 'failed', message: failureMessage(test.failureMessages?.join('\n') ?? '') };
}

function isFailed({ status }: TestCase): boolean {
  return status === 'failed';
}

const goEvent = z.object({
  Action: z.string(),
  Package: z.string().optional(),
  Test: z.string().optional(),
  Output: z.string().default(''),
  /** What a line of the compiler's output is about. A package that failed to build names it in `FailedBuild`. */
  ImportPath: z.string().optional(),
  FailedBuild: z.string().optional(),
});
type GoEvent = z.output<typeof goEvent>;

/** What the stream has told of one test or one package. */
interface Run {
  name: string;
  /** `pass`, `fail` or `skip`. Null if it never ended. */
  result: string | null;
  output: string;
}
type PackageRun = Run & { tests: Run[]; latestByName: Map<string, Run> };

const EVENT_LINE = /^\{("(Time|ImportPath)":"[^"\n]*",)?"Action":"/m;
/** Older versions of Go put this line among the events as plain text. */
const BUILD_FAILED_LINE = /^FAIL\t(\S+) \[(?:build|setup) failed\]/m;
const RESULTS = ['pass', 'fail', 'skip'];
/** The last thing that a test program prints if it reaches its end. */
const SUMMARY_LINE = /(PASS|FAIL)$/m;
const PROGRESS_LINE = /^=== (RUN|PAUSE|CONT|NAME) .*\n/gm;

function isGoTestJson(text: string): boolean {
  return EVENT_LINE.test(text) || BUILD_FAILED_LINE.test(text);
}

/** The cases in the output of `go test -json`. */
function parseGoTestJson(text: string, origin: ReportOrigin): ReportedCase[] {
  const events = text.split('\n').flatMap(eventsOfLine);
  const packages = packagesOf(events);
  if (packages.length === 0) throw new Error('the report ends before any package was tested');
  return withUniqueIds(withRepeatsMarked(packages.flatMap(casesOfPackage), 'any result'), origin);
}

function eventsOfLine(line: string, index: number): GoEvent[] {
  const unbuilt = BUILD_FAILED_LINE.exec(line)?.[1];
  if (unbuilt) return [{ Action: 'fail', Package: unbuilt, Output: line }];
  // With `2>&1`, the go command's own remarks stand between the events.
  if (!line.startsWith('{')) return [];
  try {
    return [goEvent.parse(JSON.parse(line))];
  } catch (error) {
    throw new Error(`the report is cut off, or line ${index + 1} is no event of \`go test -json\``, { cause: error });
  }
}

function packagesOf(events: GoEvent[]): PackageRun[] {
  const packages = new Map<string, PackageRun>();
  const compilerOutput = new Map<string, string>();
  for (const event of events) {
    const { Package: name, ImportPath: built } = event;
    if (built !== undefined) compilerOutput.set(built, (compilerOutput.get(built) ?? '') + event.Output);
    if (name === undefined) continue;

    const known = packages.get(name) ?? { name, result: null, output: '', tests: [], latestByName: new Map() };
    packages.set(name, known);
    const run = event.Test === undefined ? known : testOf(known, event.Test, event.Action);
    run.output += event.Output;
    if (event.FailedBuild) run.output += compilerOutput.get(event.FailedBuild) ?? '';
    // Nothing that comes later takes a failure back.
    if (RESULTS.includes(event.Action) && run.result !== 'fail') run.result = event.Action;
  }
  return [...packages.values()];
}

/** Under `-count`, a name runs more than once. */
function testOf({ tests, latestByName }: PackageRun, name: string, action: string): Run {
  const latest = latestByName.get(name);
  if (latest && action !== 'run') return latest;
  const test: Run = { name, result: null, output: '' };
  tests.push(test);
  latestByName.set(name, test);
  return test;
}

function casesOfPackage({ name, result, output, tests }: PackageRun): TestCase[] {
  const cases = tests.filter((test) => !isBenchmarkWithoutResult(test)).map((test) => caseOfGoTest(test, name));
  const reachedItsEnd = SUMMARY_LINE.test(output);
  if (result === null) return [...cases, placeholderFor([name], `The package has no result.\n${output}`)];
  if (result === 'skip') return cases;
  if (result === 'pass' && reachedItsEnd) return cases;
  // A `TestMain` may leave before any test, as when a service that they need is absent.
  if (result === 'pass' && tests.length === 0) return [{ id: idOf([name]), status: 'skipped', message: '' }];
  if (reachedItsEnd && cases.some(({ status }) => status === 'failed')) return cases;
  return [...cases, placeholderFor([name], output)];
}

/** Go gives a benchmark a result only if it fails or is skipped. */
function isBenchmarkWithoutResult({ name, result }: Run): boolean {
  return name.startsWith('Benchmark') && result === null;
}

function caseOfGoTest({ name, result, output }: Run, packageName: string): TestCase {
  const id = idOf([packageName, name]);
  if (result === 'skip') return { id, status: 'skipped', message: '' };
  // If the program exits with 0 in mid-test, Go credits that test with the package's pass, but prints no such line.
  if (result === 'pass' && output.includes('--- PASS: ')) return { id, status: 'passed', message: '' };
  const said = output.replace(PROGRESS_LINE, '');
  const message = result === 'fail' ? said : `The test started and never ended.\n${said}`;
  return { id, status: 'failed', message: failureMessage(message) };
}
