import { messageOf } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { prefixFinder } from '../../common/lists.js';
import { clip, tailsAfter } from '../../common/text.js';
import type { TestCase } from '../verdicts/verdict.js';
import { entriesOf, isMochaHook, withRepeatsTold } from './junit-repeats.js';
import {
  failureMessage,
  idOf,
  inFile,
  isScriptOfTests,
  modulesOf,
  NO_ORIGIN,
  placeholderFor,
  type ReportedCase,
  type ReportOrigin,
  SCRIPT,
  WHOLE,
  withUniqueIds,
} from './test-cases.js';
import { type Element, parseXml } from './xml.js';

// Reads JUnit XML, allowing for each runner's quirks.

const FAILURES = ['failure', 'error'];

/** The cases of a JUnit report. Throws, saying why, where the report cannot be believed. */
export function parseJunit(bytes: Uint8Array, origin: ReportOrigin = NO_ORIGIN): ReportedCase[] {
  const roots = readRoots(bytes);
  const cases = roots.flatMap((root) => withRepeatsTold(root, casesOf(root, [], origin)));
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
  const cases = entriesOf(suite).flatMap((child): TestCase[] => {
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
  const id = idOf([...names, isClassOfNodeTest(classname, names) ? '' : classname, name]);
  if (status !== 'failed') return [{ id, status, message: '' }];
  const failures = element.children.filter(({ tag }) => FAILURES.includes(tag));
  // ctest gives a failure no words but the test's output.
  const words = isOfCtest(element) ? element.children : failures;
  const message = failureMessage(words.map(said).join('\n'));
  return [{ id: isFile || standsInForTests(element, suite, names) ? id + WHOLE : id, status, message }];
}

/** node:test gives a case the class "test". Since Node 26, it gives one within suites their names. */
function isClassOfNodeTest(classname: string | undefined, suites: string[]): boolean {
  return classname === 'test' || classname === suites.join('.');
}

function isOfCtest({ attributes: { name, classname, status = '' } }: Element): boolean {
  return name === classname && ['fail', 'notrun'].includes(status);
}

function statusOf(element: Element): TestCase['status'] {
  const { children, attributes } = element;
  const skip = children.find(({ tag }) => tag === 'skipped');
  const stated = attributes.status ?? '';
  // A todo of node:test is allowed to fail.
  if (skip?.attributes.type === 'todo') return 'skipped';
  // ctest also calls a test skipped that it could not start, as when its program is missing. It counts that as a failure.
  if (isOfCtest(element) && skip && !/^(SKIP_|Disabled)/.test(skip.attributes.message ?? 'SKIP_')) return 'failed';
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
  const outerClass = dotted.replaceAll('.', '/').replace(/\$.*/, '');
  return [...modulesOf(dotted), `src/test/java/${outerClass}.java`, `src/test/kotlin/${outerClass}.kt`];
}

/** The first frame of a stack that tells whether it ran in a `describe` body, a test or a hook. */
const CALLER_FRAME =
  /^[^\S\r\n\u2028\u2029]*\sat (?:async )?(Suite|Test|TestHook)(?:Context\.|\.runInAsyncScope |\.createBuild )/m;

/** node:test reports a file in which no test ran as one case named after it, and passes it on exit code 0. */
export function isFileOfNodeTest({ attributes }: Element, suite: Element): boolean {
  const { name = '', classname, file } = attributes;
  if (suite.tag !== 'testsuites' || classname !== 'test' || !SCRIPT.test(name)) return false;
  return file === undefined ? isScriptOfTests(name) : file.endsWith(name);
}

/**
 * node:test reports a `describe` that threw before its first test just as it does a failed test. Only the stack
 * tells them apart, where it reaches back far enough.
 */
function isSuiteOfNodeTest({ attributes, children }: Element, suites: string[]): boolean {
  return (
    isClassOfNodeTest(attributes.classname, suites) &&
    children.some(({ text }) => CALLER_FRAME.exec(text)?.[1] === 'Suite')
  );
}

/** Whether a failed case is a runner's way to report a file that did not load, or a hook that threw. */
function standsInForTests(test: Element, suite: Element, names: string[]): boolean {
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
    isSuiteOfNodeTest(test, names) ||
    isPlaceholderOfVitest(test, suite)
  );
}

/** vitest reports as a case the file itself, a `describe` of it, or an error outside any test. */
function isPlaceholderOfVitest(test: Element, suite: Element): boolean {
  const { attributes, children } = test;
  if (suite.attributes.name === 'vitest unhandled errors') return true;
  const { name = '', classname = '' } = attributes;
  const ofVitest = classname === suite.attributes.name && SCRIPT.test(classname.replace(/x$/, ''));
  if (!ofVitest) return false;
  if (name === classname || children.some((child) => child.attributes.message?.startsWith('No test found in suite'))) {
    return true;
  }
  // A `describe` comes after all the tests, under its own name alone however deep it lies.
  const { outermost, inner, last } = describesOf(suite);
  return outermost(name) || (last.has(test) && inner(name));
}

interface Describes {
  /** Whether some test's name begins with this `describe`, or has it further in. */
  outermost: (name: string) => boolean;
  inner: (name: string) => boolean;
  /** The entries after the last test that did not fail. */
  last: Set<Element>;
}

/** Worked out once for a suite, since each of its failures asks. */
const describes = new WeakMap<Element, Describes>();

function describesOf(suite: Element): Describes {
  const known = describes.get(suite);
  if (known) return known;
  const { children } = suite;
  const paths = children.map(({ attributes }) => attributes.name ?? '');
  const tails = paths.flatMap((path) => tailsAfter(path, ' > '));
  const [startsOne, startsTail] = [prefixFinder(paths), prefixFinder(tails)];
  const lastSound = children.findLastIndex((child) => child.tag === 'testcase' && statusOf(child) !== 'failed');
  const found: Describes = {
    outermost: (name) => startsOne(`${name} > `),
    inner: (name) => startsTail(`${name} > `),
    last: new Set(children.slice(lastSound + 1)),
  };
  describes.set(suite, found);
  return found;
}
