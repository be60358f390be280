import { messageOf } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import type { TestCase } from '../verdicts/verdict.js';
import {
  failureMessage,
  idOf,
  inFile,
  NO_ORIGIN,
  placeholderFor,
  type ReportedCase,
  type ReportOrigin,
  WHOLE,
  withUniqueIds,
} from './test-cases.js';
import { childrenOf, type Element, parseXml } from './xml.js';

// Reads JUnit XML, allowing for each runner's quirks.

const FAILURES = ['failure', 'error'];

/** The cases of a JUnit report. Throws, saying why, where the report cannot be believed. */
export function parseJunit(bytes: Uint8Array, origin: ReportOrigin = NO_ORIGIN): ReportedCase[] {
  const roots = readRoots(bytes);
  const cases = roots.flatMap((root) => casesOf(root, [], origin));
  if (cases.length > 0 && !roots.some(hasCase)) {
    throw new Error("the report's header counts a failure, but it holds no test case");
  }
  return withUniqueIds(cases, origin);
}

function readRoots(bytes: Uint8Array): Element[] {
  if (bytes.length > LIMITS.reportBytes) throw new Error(`the report is over ${LIMITS.reportBytes / MIB} MiB`);
  let roots: Element[];
  try {
    roots = parseXml(new TextDecoder('utf-8', { fatal: true }).decode(bytes).trimStart());
  } catch (error) {
    const why = bytes.length === 0 ? 'it is empty' : clip(messageOf(error), 200);
    throw new Error(`the report is cut off or not well-formed XML: ${why}`, { cause: error });
  }
  if (roots.length > 0 && roots.every(isSuite)) return roots;
  throw new Error(`the report is not JUnit XML: its root is <${roots[0]?.tag ?? ''}>, not <testsuites> or <testsuite>`);
}

function casesOf(suite: Element, outer: string[], origin: ReportOrigin): TestCase[] {
  // The name of <testsuites> is a title for the run, and says nothing of any test.
  const names = suite.tag === 'testsuite' ? [...outer, suite.attributes.name ?? ''] : outer;
  const cases = withoutRepeats(suite).flatMap((child): TestCase[] => {
    if (isSuite(child)) return casesOf(child, names, origin);
    if (FAILURES.includes(child.tag)) return [placeholderFor(names, said(child))];
    if (child.tag !== 'testcase') return [];
    const file = origin.findFile(possibleFiles(child, suite));
    return toCase(child, suite, names).map((test) => inFile(test, file));
  });
  const counted = Number(suite.attributes.failures) > 0 || Number(suite.attributes.errors) > 0;
  if (!counted || cases.some(({ status }) => status === 'failed') || showsFailure(suite)) return cases;
  const message = "The report's header counts a failure that none of its test cases shows.";
  return [...cases, placeholderFor(names, message)];
}

function toCase(element: Element, suite: Element, names: string[]): TestCase[] {
  const { classname = '', name = '' } = element.attributes;
  const status = statusOf(element);
  const isFile = isFileOfNodeTest(element, suite);
  if (isFile && status !== 'failed') return [];
  // node:test gives every case the class "test".
  const id = idOf([...names, classname === 'test' ? '' : classname, name]);
  if (status !== 'failed') return [{ id, status, message: '' }];
  const failures = element.children.filter(({ tag }) => FAILURES.includes(tag));
  const message = failureMessage(failures.map(said).join('\n'));
  return [{ id: isFile || standsInForTests(element, suite) ? id + WHOLE : id, status, message }];
}

function statusOf({ children, attributes }: Element): TestCase['status'] {
  const skip = children.find(({ tag }) => tag === 'skipped');
  const stated = attributes.status ?? '';
  // A todo of node:test is allowed to fail.
  if (skip?.attributes.type === 'todo') return 'skipped';
  if (children.some(({ tag }) => FAILURES.includes(tag)) || /^(fail|error)/i.test(stated)) return 'failed';
  return skip || /^(skip|disabled|notrun|ignored|pending)/i.test(stated) ? 'skipped' : 'passed';
}

/** A failed todo or a flaky first try also accounts for a header's count. */
function showsFailure({ children }: Element): boolean {
  return children.some((child) => /^(flaky)?(failure|error)$/i.test(child.tag) || showsFailure(child));
}

function said({ attributes, text }: Element): string {
  const summary = attributes.message?.trim() ?? '';
  const detail = text.trim();
  // gotestsum's summary is always "Failed".
  const parts = detail.startsWith(summary) || summary === 'Failed' ? [detail || summary] : [summary, detail];
  return failureMessage(parts.join('\n'));
}

function isSuite({ tag }: Element): boolean {
  return tag === 'testsuites' || tag === 'testsuite';
}

function hasCase({ children }: Element): boolean {
  return children.some((child) => child.tag === 'testcase' || FAILURES.includes(child.tag) || hasCase(child));
}

const SCRIPT_OR_JSX = /\.[cm]?[jt]sx?$/;
const DOTTED_NAME = /^[^.\s/]+(\.[^.\s/]+)*$/;

/** The paths at which the file that holds a test may be, the likeliest first. JUnit has no one way to say it. */
function possibleFiles(test: Element, suite: Element): string[] {
  const { file, name = '', classname = '' } = test.attributes;
  const suiteName = suite.attributes.name ?? '';
  // mocha, node:test after Node 20, and pytest's older format
  const stated = [file, suite.attributes.file].filter((path) => path !== undefined);
  if (isFileOfNodeTest(test, suite)) return [...stated, name];
  // vitest
  if (SCRIPT_OR_JSX.test(suiteName)) return [...stated, suiteName];
  // node:test gives every case this class.
  if (classname === 'test' && suiteName !== 'pytest') return stated;
  // pytest gives a module that did not load no class.
  return [...stated, ...filesOfClass(classname || name)];
}

function filesOfClass(dotted: string): string[] {
  if (!DOTTED_NAME.test(dotted)) return [];
  const parts = dotted.split('.');
  // In Python, classes follow the module: `tests.test_a.TestSum`.
  const modules = parts.map((_, dropped) => `${parts.slice(0, parts.length - dropped).join('/')}.py`);
  const outerClass = parts.join('/').replace(/\$.*/, '');
  return [...modules, `src/test/java/${outerClass}.java`, `src/test/kotlin/${outerClass}.kt`];
}

const SCRIPT = /\.[cm]?[jt]s$/;
const ABSOLUTE = /^([A-Za-z]:)?[\\/]/;
const TEST_FILE = /^\S*(\btests?[\\/-]\S*|[._-](test|spec)|\btest)\.[cm]?[jt]s$/;
/** The first frame of a stack that tells whether it ran in a `describe` body, a test or a hook. */
const CALLER_FRAME = /^\s+at (?:async )?(Suite|Test|TestHook)(?:Context\.|\.runInAsyncScope |\.createBuild )/m;

/** node:test reports a file in which no test ran as one case named after it, and passes it on exit code 0. */
export function isFileOfNodeTest({ attributes }: Element, suite: Element): boolean {
  const { name = '', classname, file } = attributes;
  if (suite.tag !== 'testsuites' || classname !== 'test' || !SCRIPT.test(name)) return false;
  return file === undefined ? ABSOLUTE.test(name) || TEST_FILE.test(name) : file.endsWith(name);
}

function isMochaHook({ attributes }: Element): boolean {
  return /^"(before|after) (all|each)" hook/.test(attributes.name ?? '');
}

/**
 * node:test reports a `describe` that threw before its first test just as it does a failed test. Only the stack
 * tells them apart, where it reaches back far enough.
 */
function isSuiteOfNodeTest({ attributes, children }: Element): boolean {
  return attributes.classname === 'test' && children.some(({ text }) => CALLER_FRAME.exec(text)?.[1] === 'Suite');
}

/** Whether a failed case is a runner's way to report a file that did not load, or a hook that threw. */
function standsInForTests(test: Element, suite: Element): boolean {
  const { attributes, children } = test;
  const { name = '', classname = '' } = attributes;
  return (
    // jest-junit
    /Test suite failed to run|Test execution failure/.test(`${classname} ${name}`) ||
    // pytest
    children.some((child) => child.attributes.message === 'collection failure') ||
    // gotestsum
    (name === 'TestMain' && classname === '') ||
    // surefire
    name === '' ||
    name === 'initializationError' ||
    isMochaHook(test) ||
    isSuiteOfNodeTest(test) ||
    isPlaceholderOfVitest(test, suite)
  );
}

/** vitest reports as a case the file itself, a `describe` of it, or an error outside any test. */
function isPlaceholderOfVitest({ attributes }: Element, suite: Element): boolean {
  if (suite.attributes.name === 'vitest unhandled errors') return true;
  const { name = '', classname = '' } = attributes;
  const ofVitest = classname === suite.attributes.name && SCRIPT.test(classname.replace(/x$/, ''));
  if (!ofVitest) return false;
  return name === classname || suite.children.some((other) => other.attributes.name?.startsWith(`${name} > `));
}

const TEARDOWN_FAILURE = /^(failed on teardown|test teardown failure)/;
const DONE_TWICE = 'done() called multiple times';

/** A suite's children, with one entry for each test that its runner listed more than once. */
function withoutRepeats(suite: Element): Element[] {
  return isOfMocha(suite) ? withoutMochaRepeats(suite) : withTeardownsJoined(suite.children);
}

/** pytest lists a test that failed a second time if its teardown fails too. */
function withTeardownsJoined(entries: Element[]): Element[] {
  const joined: Element[] = [];
  const failedTests = new Map<string, Element>();
  for (const entry of entries) {
    const key = JSON.stringify([entry.attributes.classname, entry.attributes.name]);
    const earlier = failedTests.get(key);
    if (earlier && isTeardownFailure(entry)) {
      earlier.children = [...earlier.children, ...entry.children];
      failedTests.delete(key);
      continue;
    }
    const copy = { ...entry };
    joined.push(copy);
    if (childrenOf(entry, 'failure').length > 0) failedTests.set(key, copy);
  }
  return joined;
}

function isTeardownFailure(entry: Element): boolean {
  return childrenOf(entry, 'error').some(({ attributes }) => TEARDOWN_FAILURE.test(attributes.message ?? ''));
}

/** mocha's suite name is configurable, so also look for its timestamp, whose form no other runner uses. */
function isOfMocha({ attributes }: Element): boolean {
  return attributes.name === 'Mocha Tests' || /^\w{3}, .* GMT$/.test(attributes.timestamp ?? '');
}

/**
 * mocha lists a test again, word for word, if it fails after it has ended. Two tests that a loop made can look just
 * as alike, but the header counts each test once, and so tells how many entries are too many.
 */
function withoutMochaRepeats(suite: Element): Element[] {
  const tests = childrenOf(suite, 'testcase').filter((entry) => !isMochaHook(entry));
  const surplus = tests.length - Number(suite.attributes.tests);
  if (!(surplus > 0)) return suite.children;

  const groups = new Map<string, Element[]>();
  for (const entry of tests.filter((test) => childrenOf(test, 'failure').length > 0)) {
    const key = JSON.stringify(entry);
    groups.set(key, [...(groups.get(key) ?? []), entry]);
  }
  // Every second entry of a group goes first, since a repeated test is mostly listed just twice.
  const alike = [...groups.values()];
  const seconds = alike.flatMap((group) => group.filter((_, i) => i % 2 === 1));
  const others = alike.flatMap((group) => group.filter((_, i) => i > 0 && i % 2 === 0));
  const likeliestFirst = new Set([...seconds.filter(calledDoneTwice), ...seconds, ...others]);
  const repeats = new Set([...likeliestFirst].slice(0, surplus));
  return suite.children.filter((entry) => !repeats.has(entry));
}

function calledDoneTwice(entry: Element): boolean {
  return childrenOf(entry, 'failure').some(({ text }) => text.includes(DONE_TWICE));
}
