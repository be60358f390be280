import * as z from 'zod';
import type { TestCase } from '../verdicts/verdict.js';
import {
  failureMessage,
  idOf,
  placeholderFor,
  type ReportedCase,
  type ReportOrigin,
  withUniqueIds,
} from './test-cases.js';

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

export function isGoTestJson(text: string): boolean {
  return EVENT_LINE.test(text) || BUILD_FAILED_LINE.test(text);
}

/** The cases in the output of `go test -json`. */
export function parseGoTestJson(text: string, origin: ReportOrigin): ReportedCase[] {
  const events = text.split('\n').flatMap(eventsOfLine);
  const packages = packagesOf(events);
  if (packages.length === 0) throw new Error('the report ends before any package was tested');
  return withUniqueIds(packages.flatMap(casesOfPackage), origin);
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
