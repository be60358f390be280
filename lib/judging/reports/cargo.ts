import { failureMessage, idOf, type ListedCase, placeholderFor } from './test-cases.js';

// Reads what `cargo test 2>&1` prints.

/** Cargo names each test program on stderr. The hash in its file's name differs from build to build. */
const PROGRAM = /^ +(?:Running (?:.*[\\/])?([^\\/\s]+)-[\da-f]{16}(?:\.exe)?(?:[)`]| .*`|)|Doc-tests (\S+))$/gm;
const START = /^running (\d+) tests?$/m;
const SUMMARY = /^test result: (ok|FAILED)\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured.*/gm;
const BUILD_FAILED = /^error: (could not compile|failed to run custom build command for) `/m;
const TEST_LINE = /^(.*?)test (\S.*?)( - (?:should panic|compile|compile fail))?(?<! ) +\.\.\. ?(.*)/gm;
const LINE_NUMBER = / ?\(line (\d+)\)$/;

interface Listed {
  name: string;
  /** As in ` - should panic`. A test that gains one is another test. */
  mode: string;
  result: string;
  startsLine: boolean;
}

export function isCargoTest(text: string): boolean {
  return START.test(text) || BUILD_FAILED.test(text);
}

export function casesOfCargoTest(text: string): ListedCase[] {
  const headers = [...text.matchAll(PROGRAM)];
  const programs = [
    { name: '', output: text.slice(0, headers[0]?.index) },
    ...headers.map(({ index, 1: built, 2: documented }, i) => ({
      name: built ?? documented ?? '',
      output: text.slice(index, headers[i + 1]?.index),
    })),
  ];
  const cases = programs.flatMap(({ name, output }) => casesOfProgram(name, output));
  const hasRun = cases.length > 0 && !BUILD_FAILED.test(programs[0]?.output ?? '');
  if (hasRun || !BUILD_FAILED.test(text)) return cases;
  return [...cases, placeholderFor(['the build'], text.slice(text.search(/^error/m)))];
}

/** Doc tests may come in several runs. A program with a harness of its own has none. */
function casesOfProgram(program: string, output: string): ListedCase[] {
  const cases: ListedCase[] = [];
  let rest = output;
  for (let start = START.exec(rest); start; start = START.exec(rest)) {
    const planned = Number(start[1]);
    const run = rest.slice(start.index);
    const summary = summaryOf(run, planned);
    if (!summary) return [...cases, placeholderFor([program], `It ended before all of its tests had.\n${run}`)];
    for (const test of casesOfRun(program, run.slice(0, summary.index), planned, summary)) cases.push(test);
    rest = run.slice(summary.index + summary[0].length);
  }
  return inStableOrder(cases);
}

function summaryOf(run: string, planned: number): RegExpExecArray | undefined {
  for (const summary of run.matchAll(SUMMARY)) if (sum(summary.slice(2)) === planned) return summary;
  return undefined;
}

function casesOfRun(program: string, run: string, planned: number, summary: RegExpExecArray): ListedCase[] {
  // What the tests printed is repeated after this line.
  const listed = testsIn(run.split(/^(?:failures|successes):$/m)[0] ?? '', planned);
  const failures = /^failures:\n((?: {4}.*\n)+)\s*(?![^])/m.exec(run)?.[1] ?? '';
  const failed = new Set(failures.split('\n').map((name) => name.trim()));
  const said = new Map(
    run.split(/^---- /m).map((part) => [part.split(' stdout ----\n', 1)[0], part.slice(part.indexOf('\n'))]),
  );
  const cases = listed.toSorted(byLine).map(({ name, mode, result }): ListedCase => {
    const id = idOf([program, name.replace(LINE_NUMBER, '') + mode]);
    if (!failed.has(name) && result !== 'FAILED') {
      return { id, status: result.startsWith('ignored') ? 'skipped' : 'passed', message: '' };
    }
    const message = (said.get(name) ?? '').split(/^(?:failures|stack backtrace):$/m)[0] ?? '';
    return { id, status: 'failed', message: failureMessage(message) };
  });

  const count = (status: ListedCase['status']): number => cases.filter((test) => test.status === status).length;
  if (cases.length === planned && count('failed') === Number(summary[3]) && count('skipped') === Number(summary[4])) {
    return cases;
  }
  const hint = cases.length === 0 ? ', as under --quiet' : '';
  throw new Error(`the tests that \`cargo test\` lists do not add up to its "${summary[0].split('; 0 m')[0]}"${hint}`);
}

/** A process that a test starts prints among the lines, and trybuild prints lines of the same form. */
function testsIn(progress: string, planned: number): Listed[] {
  const all = [...progress.matchAll(TEST_LINE)].map(([, before, name = '', mode = '', result = '']) => ({
    name,
    mode,
    result,
    startsLine: before === '',
  }));
  const isFunction = ({ name }: Listed): boolean => /^[\p{L}\p{N}_:#]+$/u.test(name);
  const readings = [all, all.filter(({ startsLine }) => startsLine), all.filter(isFunction)];
  return readings.find(({ length }) => length === planned) ?? all;
}

function byLine(a: Listed, b: Listed): number {
  const lineOf = ({ name }: Listed): number => Number(LINE_NUMBER.exec(name)?.[1] ?? 0);
  return lineOf(a) - lineOf(b);
}

/** The examples of one item share an id. A new one that is ignored must not take the number of one that ran. */
function inStableOrder(cases: ListedCase[]): ListedCase[] {
  return cases.toSorted((a, b) => Number(a.status === 'skipped') - Number(b.status === 'skipped'));
}

function sum(numbers: string[]): number {
  return numbers.reduce((total, number) => total + Number(number), 0);
}
