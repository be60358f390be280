import type { Element } from './xml.js';

const SCRIPT = /\.[cm]?[jt]s$/;
const ABSOLUTE = /^([A-Za-z]:)?[\\/]/;
const TEST_FILE = /^\S*(\btests?[\\/-]\S*|[._-](test|spec)|\btest)\.[cm]?[jt]s$/;

/** node:test reports a file in which no test ran as one case named after it, and passes it on exit code 0. */
export function isFileOfNodeTest({ attributes }: Element, suite: Element): boolean {
  const { name = '', classname, file } = attributes;
  if (suite.tag !== 'testsuites' || classname !== 'test' || !SCRIPT.test(name)) return false;
  return file === undefined ? ABSOLUTE.test(name) || TEST_FILE.test(name) : file.endsWith(name);
}

/** Whether a failed case is a runner's way to report a file that did not load, or a hook that threw. */
export function standsInForTests({ attributes, children }: Element, suite: Element): boolean {
  const { name = '', classname = '' } = attributes;
  const ofVitest = classname === suite.attributes.name && SCRIPT.test(classname.replace(/x$/, ''));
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
    // mocha
    /^"(before|after) (all|each)" hook/.test(name) ||
    // vitest: the file itself, a `describe` of it, or an error outside any test
    (ofVitest &&
      (name === classname || suite.children.some((other) => other.attributes.name?.startsWith(`${name} > `)))) ||
    suite.attributes.name === 'vitest unhandled errors'
  );
}
