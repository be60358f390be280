import { groupedBy } from '../../common/lists.js';
import { type ListedCase, MOCHA_DONE_TWICE, MOCHA_HOOK, withRepeatsJoined, withRepeatsMarked } from './test-cases.js';
import { childrenOf, type Element } from './xml.js';

// Tells a test that a JUnit report lists again from a twin, which is another test of the same name.

/** `cases` are all that the report with this root lists. */
export function withRepeatsTold(root: Element, cases: ListedCase[]): ListedCase[] {
  const suites = [root, ...childrenOf(root, 'testsuite')];
  // pytest lists a test again for a rerun, and for a teardown that fails.
  if (suites.some(({ attributes }) => /^pytest( tests)?$/.test(attributes.name ?? ''))) return withRepeatsJoined(cases);
  if (suites.some(isOfGo)) return withRepeatsMarked(cases, 'any result');
  return suites.some(listsNoRetry) ? cases : withRepeatsMarked(cases, 'a failure');
}

function isOfGo(suite: Element): boolean {
  const properties = childrenOf(suite, 'properties').flatMap(({ children }) => children);
  return properties.some(({ attributes }) => attributes.name === 'go.version');
}

/** vitest, jest, mocha and node:test list a test once, however often they have tried it. */
function listsNoRetry(suite: Element): boolean {
  return /^(vitest|jest) tests$/.test(suite.attributes.name ?? '') || isOfMocha(suite) || hasFailureOfNodeTest(suite);
}

/** No other runner makes an attribute of it. */
function hasFailureOfNodeTest({ attributes, children }: Element): boolean {
  return 'failure' in attributes || children.some(hasFailureOfNodeTest);
}

/** A suite's children, without those that mocha has listed again. */
export function entriesOf(suite: Element): Element[] {
  return isOfMocha(suite) ? withoutMochaRepeats(suite) : suite.children;
}

export function isMochaHook({ attributes }: Element): boolean {
  return MOCHA_HOOK.exec(attributes.name ?? '')?.index === 0;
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

  const failed = tests.filter((test) => childrenOf(test, 'failure').length > 0);
  const groups = groupedBy(failed, (entry) => JSON.stringify(entry));
  // Every second entry of a group goes first, since a repeated test is mostly listed just twice.
  const alike = [...groups.values()];
  const seconds = alike.flatMap((group) => group.filter((_, i) => i % 2 === 1));
  const others = alike.flatMap((group) => group.filter((_, i) => i > 0 && i % 2 === 0));
  const likeliestFirst = new Set([...seconds.filter(calledDoneTwice), ...seconds, ...others]);
  const repeats = new Set([...likeliestFirst].slice(0, surplus));
  return suite.children.filter((entry) => !repeats.has(entry));
}

function calledDoneTwice(entry: Element): boolean {
  return childrenOf(entry, 'failure').some(({ text }) => text.includes(MOCHA_DONE_TWICE));
}
