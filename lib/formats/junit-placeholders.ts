import type { Element } from './xml.js';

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

export function isMochaHook({ attributes }: Element): boolean {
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
export function standsInForTests(test: Element, suite: Element): boolean {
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
