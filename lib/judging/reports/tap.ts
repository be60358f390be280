import { type Block, planProblem, type Point, type Stream, streamsOf } from './tap-streams.js';
import {
  failureMessage,
  idOf,
  inFile,
  isScriptOfTests,
  type ListedCase,
  MOCHA_DONE_TWICE,
  MOCHA_HOOK,
  placeholderFor,
  type ReportOrigin,
} from './test-cases.js';

// Reads TAP, allowing for each runner's quirks.

/** What tape and node-tap call an assertion that was given no message. */
const UNNAMED =
  /^(|\(unnamed (assert|test)\)|null|should (not )?(be (\w+ly )*(equal|equivalent|truthy|falsy)( strictly)?|throw|match pattern( provided)?)|expect (truthy|falsey) value|expected to (not )?throw|must match snapshot)$/;

/** The titles under which a runner reports a file that did not load, or a hook that threw. */
const STAND_INS = [
  // ava
  /^\w*(Error|Exception)( \[\w+\])?: /,
  /^\S+ exited (with a non-zero exit code|due to)|^No tests found in |^Exited because no new tests completed/,
  /(^| › )(before|after)(Each|\.always|Each\.always)? hook( for .*)?$/,
  // bats
  /^(setup|teardown)_(file|suite)( failed)?$|^bats-gather-tests$/,
  MOCHA_HOOK,
];
const THROWN = /^operator: (error|fail)$|^tapCaught: |^type: \w*Error$|\.fail\(/m;
/** ava's only sign that a failure with a title of its own may be that of a hook. */
const TESTS_REMAINING = /^# \d+ tests? remaining in /;

export function casesOfTap(text: string, origin: ReportOrigin): ListedCase[] {
  const streams = streamsOf(text);
  if (streams.length === 0) throw new Error('the report is TAP that ends before its first test');
  return streams.flatMap((stream) => {
    const { file, fault, points, lines } = stream;
    const problem = fault ?? planProblem(stream);
    if (file === undefined && fault === undefined && problem) throw new Error(`the report is TAP, but ${problem}`);
    const names = file === undefined ? [] : [file];
    const cases = casesOfStream(stream, origin);
    if (problem) cases.push(placeholderFor(names, [problem, ...(points.length > 0 ? [] : lines)].join('\n')));
    return cases.map((test) => inFile(test, origin.findFile(names)));
  });
}

function casesOfStream({ file, points, plan, groups, lines }: Stream, origin: ReportOrigin): ListedCase[] {
  if (file !== undefined) {
    if (points.length === 0 && plan !== 0) return [];
    const whole = { title: file, isOk: true, isSkipped: plan === 0, isTest: true, said: [] };
    return casesOfTest({ ...whole, subtests: { points, plan: points.length } }, []);
  }
  const tests = groups?.filter(({ isSkipped, subtests }) => isSkipped || subtests?.points.length) ?? points;
  const mayHoldHooks = lines.some((line) => TESTS_REMAINING.test(line));
  return tests.flatMap((point) => {
    const { title, subtests } = point;
    if (groups && subtests) subtests.plan = subtests.points.length;
    const isFile = isScriptOfTests(title);
    const hasRunNothing = isFile && point.isTest && !subtests?.points.length;
    // node:test passes a file that exits before its tests.
    if (hasRunNothing && point.isOk && !point.isSkipped) return [];
    const standsIn = hasRunNothing || (!subtests && STAND_INS.some((pattern) => pattern.test(title)));
    const cases = standsIn && hasFailed(point) ? [placeholderFor([title], wordsOf(point))] : casesOfTest(point, []);
    const isExtra =
      hasFailed(point) &&
      ((mayHoldHooks && !/^assertion: /m.test(wordsOf(point))) || wordsOf(point).includes(MOCHA_DONE_TWICE));
    const path = isFile ? origin.findFile([title]) : undefined;
    return cases.map((test) => inFile(isExtra ? { ...test, mayVanish: true } : test, path));
  });
}

function casesOfTest(point: Point, outer: string[]): ListedCase[] {
  const names = [...outer, point.title || 'a test with no name'];
  const { subtests } = point;
  if (subtests?.points.length) return casesOfParent(point, subtests, names);
  // node:test and vitest tell an empty `describe` from a test.
  const isSuite = /^(type: 'suite'$|message: "No test found in suite)/m.test(wordsOf(point));
  if (!isSuite || point.isSkipped) return [caseOf(point, names)];
  return point.isOk ? [] : [placeholderFor(names, wordsOf(point))];
}

/** Assertions make their test a case, and those with a message are cases too. */
function casesOfParent(parent: Point, block: Block, names: string[]): ListedCase[] {
  const isAssertion = (point: Point): boolean => !point.isTest && !point.subtests && !point.isSkipped;
  const assertions = block.points.filter(isAssertion);
  const cases = block.points.flatMap((point): ListedCase[] => {
    if (point.isTest || point.subtests) return casesOfTest(point, names);
    if (UNNAMED.test(point.title)) return [];
    // An error that was thrown, or a `fail()`, is listed only while the test fails.
    const mayVanish = hasFailed(point) && THROWN.test(wordsOf(point));
    return [{ ...caseOf(point, [...names, point.title]), ...(mayVanish && { mayVanish }) }];
  });
  if (assertions.length > 0) {
    const failed = assertions.filter(hasFailed);
    const said = failed.flatMap(({ title, said: lines }) => [title, ...lines]);
    const own = caseOf({ ...parent, isOk: failed.length === 0, said }, names);
    const isOnlyForFailure = failed.length === assertions.length && failed.length < block.points.length;
    cases.unshift({ ...own, ...(isOnlyForFailure && { mayVanish: true }) });
  }
  if (parent.isSkipped) {
    const all = cases.length > 0 ? cases : [caseOf(parent, names)];
    return all.map(({ id }) => ({ id, status: 'skipped', message: '' }));
  }
  const problem = planProblem(block) ?? (parent.isOk ? null : wordsOf(parent));
  const isExplained = problem === null || cases.some(({ status }) => status === 'failed');
  return isExplained ? cases : [...cases, placeholderFor(names, problem)];
}

function caseOf(point: Point, names: string[]): ListedCase {
  const id = idOf(names);
  if (hasFailed(point)) return { id, status: 'failed', message: failureMessage(wordsOf(point)) };
  return { id, status: point.isSkipped ? 'skipped' : 'passed', message: '' };
}

function hasFailed({ isOk, isSkipped }: Point): boolean {
  return !isOk && !isSkipped;
}

function wordsOf({ said }: Point): string {
  return said
    .map((line) => line.trim())
    .filter((line) => !/^(---|\.\.\.|duration_ms: .*|)$/.test(line))
    .join('\n');
}
