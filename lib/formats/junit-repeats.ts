import { isMochaHook } from './junit-placeholders.js';
import { childrenOf, type Element } from './xml.js';

const TEARDOWN_FAILURE = /^(failed on teardown|test teardown failure)/;
const DONE_TWICE = 'done() called multiple times';

/** A suite's children, with one entry for each test that its runner listed more than once. */
export function withoutRepeats(suite: Element): Element[] {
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
