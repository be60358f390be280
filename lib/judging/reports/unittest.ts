import {
  assertFewEnough,
  failureMessage,
  idOf,
  inFile,
  type ListedCase,
  modulesOf,
  placeholderFor,
  type ReportOrigin,
  withRepeatsJoined,
} from './test-cases.js';

// Reads what `python -m unittest -v` prints, and Django's `test -v 2`.

const SUMMARY = /^Ran (\d+) tests? in [\d.]+s\n[^]{0,10000}?^(OK|FAILED|NO TESTS RAN)( \(.*\))?$/gm;
/** `test_a (tests.A) ... `, with the first line of its docstring if it has one. A test may have left the line open. */
const START = /(?<![\p{L}\d_.])([\p{L}\d_.]+) \(([\p{L}\d_.<>]+)\)(?: \.\.\. |\n(.*) \.\.\. )/gu;
const RESULT = /(?:^|\.\.\. )(ok|FAIL|ERROR|expected failure|unexpected success|skipped ['"].*)$/m;
/** What a test has printed may come before this, and may itself end in "ok". */
const AFTER_OUTPUT = /(expected failure|skipped ['"].*)$/m;
const DETAILS = /^={70}\n(?=(?:FAIL|ERROR|UNEXPECTED SUCCESS): )/m;
const FIXTURE = /^(setUp|tearDown)(Class|Module)$/;
/** Stands for a module that did not load, or that skipped itself. */
const LOADER = /^unittest\.loader\./;

interface Name {
  method: string;
  /** The class, or the module. */
  owner: string;
}

export function isUnittest(text: string): boolean {
  return /^Ran \d+ tests? in [\d.]+s$|^test\w* \([\w.]+\) \.\.\. /m.test(text);
}

export function casesOfUnittest(text: string, origin: ReportOrigin): ListedCase[] {
  const runs: ListedCase[][] = [];
  let [from, total] = [0, 0];
  for (const { 0: summary, 1: ran, 2: verdict, index } of text.matchAll(SUMMARY)) {
    total += Number(ran);
    assertFewEnough(total);
    const run = casesOfRun(text.slice(from, index), Number(ran), origin, /skipped=|expected failures=/.test(summary));
    const isUnexplained = verdict === 'FAILED' && !run.some(({ status }) => status === 'failed');
    runs.push(run, isUnexplained ? [placeholderFor([], summary)] : []);
    from = index + summary.length;
  }
  if (from > 0 && startsIn(text.slice(from)).length === 0) return runs.flat();
  throw new Error('the output of unittest is cut off before its "Ran N tests" and its verdict');
}

function casesOfRun(run: string, ran: number, origin: ReportOrigin, hasSkips: boolean): ListedCase[] {
  const [progress = '', ...details] = run.split(DETAILS);
  const starts = startsIn(progress, hasSkips);
  const tests = starts.filter(({ method }) => !FIXTURE.test(method));
  if (tests.length === 0 && ran > 0) throw new Error("unittest names no test: it needs -v, or Django's -v 2");
  // Some versions do not count a skipped test.
  if (tests.filter(({ result }) => !result.startsWith('skipped')).length > ran) {
    throw new Error(`unittest says that it ran ${ran} tests, and its output lists ${tests.length}`);
  }

  const caseOf = (name: Name, status: ListedCase['status'], message = ''): ListedCase => {
    const isModule = LOADER.test(name.owner);
    const names = isModule ? [name.method] : [name.owner, name.method];
    const test =
      status === 'failed' && isStandIn(name) ? placeholderFor(names, message) : { id: idOf(names), status, message };
    return inFile(test, origin.findFile(modulesOf(isModule ? name.method : name.owner)));
  };
  // The failures are listed again at the end, where nothing that a test prints comes between.
  const failures = details.map((detail) => {
    const [, method = '', owner = ''] = /^[A-Z ]+: (\S+)(?: \((\S+)\))?/.exec(detail) ?? [];
    return caseOf(nameOf(method, owner), 'failed', failureMessage(detail.replace(/^-{70}$\n?/gm, '')));
  });
  // A test may describe itself in any words.
  const unnamed = Array.from({ length: Math.max(ran - tests.length, 0) }, (): ListedCase => {
    return { id: 'a test with no name', status: 'passed', message: '' };
  });
  const listed = starts
    .filter((start) => !isStandIn(start) || statusOf(start.result) === 'skipped')
    .map((start) => caseOf(start, statusOf(start.result)));
  return [...withRepeatsJoined([...listed, ...failures]), ...unnamed];
}

/** Each test with the first result that follows it. One with subtests is named again for each of them. */
function startsIn(progress: string, hasSkips = false): (Name & { result: string })[] {
  const starts = [...progress.matchAll(START)].filter(
    ([, method = '', owner = '', docstring = '']) =>
      /^(test|runTest$)/.test(method) ||
      isStandIn({ method, owner }) ||
      owner.endsWith(`.${method}`) ||
      docstring.startsWith('Doctest: '),
  );
  const distinct = starts.filter(
    ([, method, owner], i) => method !== starts[i - 1]?.[1] || owner !== starts[i - 1]?.[2],
  );
  return distinct.map(({ 0: start, 1: method = '', 2: owner = '', index }, i) => {
    const after = progress.slice(index + start.length, distinct[i + 1]?.index);
    const first = RESULT.exec(after);
    const skip = hasSkips && first?.index !== 0 ? AFTER_OUTPUT.exec(after) : null;
    return { ...nameOf(method, owner), result: (skip ?? first)?.[1] ?? '' };
  });
}

function isStandIn({ method, owner }: Name): boolean {
  return FIXTURE.test(method) || LOADER.test(owner);
}

/** Since Python 3.11, the class is followed by the method once more. */
function nameOf(method: string, owner: string): Name {
  return { method, owner: owner.endsWith(`.${method}`) ? owner.slice(0, -method.length - 1) : owner };
}

/** A test that only logs the word ERROR has not failed, so that is left to the list of failures. */
function statusOf(result: string): ListedCase['status'] {
  if (result === 'unexpected success') return 'failed';
  return /^(skipped|expected failure)/.test(result) ? 'skipped' : 'passed';
}
