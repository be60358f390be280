import { messageOf } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import { clip } from '../common/text.js';
import type { TestCase } from '../verdicts/verdict.js';
import { possibleFiles } from './junit-files.js';
import { isFileOfNodeTest, standsInForTests } from './junit-placeholders.js';
import { withoutRepeats } from './junit-repeats.js';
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
import { type Element, parseXml } from './xml.js';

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
