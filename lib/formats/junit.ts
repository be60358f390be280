import { stripVTControlCharacters } from 'node:util';
import { messageOf } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import { clip } from '../common/text.js';
import type { TestCase } from '../verdicts/verdict.js';
import { isFileOfNodeTest, standsInForTests } from './junit-placeholders.js';
import { type Element, parseXml } from './xml.js';

/**
 * A placeholder is a failure that stands for a whole file or suite, such as one that did not load. Once the fault
 * is mended it leaves the report, so it must not be among the tests that have to pass later.
 */
export type ReportedCase = TestCase & { placeholder: boolean };

const WHOLE = ' (as a whole)';
const MESSAGE_CHARS = 1500;
const FAILURES = ['failure', 'error'];

/** The cases of a JUnit report. Throws, saying why, where the report cannot be believed. */
export function parseJunit(bytes: Uint8Array): ReportedCase[] {
  const roots = readRoots(bytes);
  const cases = roots.flatMap((root) => casesOf(root, []));
  if (cases.length > 0 && !roots.some(hasCase)) {
    throw new Error("the report's header counts a failure, but it holds no test case");
  }
  return withUniqueIds(cases);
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

function casesOf(suite: Element, outer: string[]): TestCase[] {
  // The name of <testsuites> is a title for the run, and says nothing of any test.
  const names = suite.tag === 'testsuite' ? [...outer, suite.attributes.name ?? ''] : outer;
  const cases = suite.children.flatMap((child): TestCase[] => {
    if (isSuite(child)) return casesOf(child, names);
    if (FAILURES.includes(child.tag)) return [{ id: idOf(names) + WHOLE, status: 'failed', message: said(child) }];
    return child.tag === 'testcase' ? toCase(child, suite, names) : [];
  });
  const counted = Number(suite.attributes.failures) > 0 || Number(suite.attributes.errors) > 0;
  if (!counted || cases.some(({ status }) => status === 'failed') || showsFailure(suite)) return cases;
  const message = "The report's header counts a failure that none of its test cases shows.";
  return [...cases, { id: idOf(names) + WHOLE, status: 'failed', message }];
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
  const message = clip(failures.map(said).join('\n'), MESSAGE_CHARS);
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
  return clip(printable(parts.join('\n')).trim(), MESSAGE_CHARS);
}

function idOf(parts: string[]): string {
  const names = parts.map((part) => withoutFolders(printable(part).replace(/\s+/g, ' ').trim())).filter(Boolean);
  return names.filter((name, i) => name !== names[i - 1]).join(' > ') || 'the test run';
}

/** An absolute path holds the workspace's name, which differs from run to run. */
function withoutFolders(name: string): string {
  return name
    .replace(/^(?:[A-Za-z]:)?[\\/].*[\\/]([^\\/]+\.(?:[cm]?[jt]sx?|py|rb|php|xml))$/, '$1')
    .replace(/(?<=[\s[('"=]|file:\/\/)\/(?:[^\s/]+\/){3,}(?=[^\s/]+\.\w)/g, '…/');
}

/** Postgres takes no NUL and no half of a surrogate pair, and people want no colour codes. */
function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|\p{Surrogate}/gu, '');
}

function withUniqueIds(cases: TestCase[]): ReportedCase[] {
  const counts = new Map<string, number>();
  return cases.map((test) => {
    let id = test.id;
    while (counts.has(id)) {
      const count = (counts.get(test.id) ?? 1) + 1;
      counts.set(test.id, count);
      id = `${test.id} #${count}`;
    }
    counts.set(id, 1);
    return { ...test, id, placeholder: test.status === 'failed' && test.id.endsWith(WHOLE) };
  });
}

function isSuite({ tag }: Element): boolean {
  return tag === 'testsuites' || tag === 'testsuite';
}

function hasCase({ children }: Element): boolean {
  return children.some((child) => child.tag === 'testcase' || FAILURES.includes(child.tag) || hasCase(child));
}
