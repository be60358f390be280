import { isFileOfNodeTest } from './junit-placeholders.js';
import type { Element } from './xml.js';

const SCRIPT_OR_JSX = /\.[cm]?[jt]sx?$/;
const DOTTED_NAME = /^[^.\s/]+(\.[^.\s/]+)*$/;

/** The paths at which the file that holds a test may be, the likeliest first. JUnit has no one way to say it. */
export function possibleFiles(test: Element, suite: Element): string[] {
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
