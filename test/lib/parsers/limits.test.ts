import { describe, expect, test } from 'vitest';
import { createAgent } from '../../../lib/agents/index.js';
import { InputError } from '../../../lib/common/errors.js';
import { LIMITS, MIB } from '../../../lib/common/limits.js';
import { withinLimits } from '../../../lib/common/time-limit.js';
import { parseAnswer, type Question } from '../../../lib/judging/answer.js';
import { readAside } from '../../../lib/judging/gate/read-aside.js';
import { readReports } from '../../../lib/judging/gate/read-reports.js';
import { detect } from '../../../lib/rubric/detect/detect.js';
import { commentTextAside, visibleText } from '../../../lib/shipping/github/markdown.js';
import type { Workspace } from '../../../lib/workspace/disk/workspace.js';
import { failureOf, reviewRequest, sessionWith } from '../../support/agents.js';
import { folder } from '../../support/files.js';
import { rubricOf, withSettings } from './rubric-fixture.js';

const TOO_DEEP = 'nested more than 50 deep';
const REVIEW: Question = { role: 'reviewer', items: [{ id: '1' }], evidence: [], material: '' };
const verdict = (reason: string) => JSON.stringify({ items: [{ id: '1', status: 'FAIL', reason }] });
const fence = (json: string) => `\`\`\`json\n${json}\n\`\`\``;
const indented = (depth: number) => Array.from({ length: depth }, (_, i) => `${'  '.repeat(i)}- a`).join('\n');

describe.for([
  ['lists on one line', `${'- '.repeat(10_000)}a`],
  ['indented lists', indented(60)],
  ['quotes', `${'>'.repeat(20_000)} a`],
])('Markdown with %s too deep', ([, deep]) => {
  test('is refused in a rubric and an issue', async () => {
    await expect(rubricOf(`1. It works.\n\n${deep}`)).rejects.toThrow(TOO_DEEP);
    expect(() => visibleText(deep)).toThrow(InputError);
  });

  test('does not keep the verdict in an answer from being read', () => {
    expect(parseAnswer(`${deep}\n\n${fence(verdict('No.'))}`, REVIEW).items).toMatchObject([{ status: 'FAIL' }]);
  });

  test('is left out of a comment', async () => {
    expect(await commentTextAside(deep)).toMatch(/^\[This comment is left out/);
  });
});

test('lists as deep as the limit, and a row of arrows in code, are read', async () => {
  expect((await rubricOf(indented(LIMITS.nesting))).items).toHaveLength(1);
  expect((await rubricOf(`1. It works.\n\n${fence('>'.repeat(200))}`)).items).toHaveLength(1);
});

test('a verdict with very many findings, or a very long reason, is cut and still fails', () => {
  const findings = Array.from({ length: 5000 }, (_, i) => ({ reason: i > 0 ? `Typo ${i}.` : 'No. '.repeat(100_000) }));
  const [item] = parseAnswer(JSON.stringify({ items: [{ id: '1', status: 'FAIL', findings }] }), REVIEW).items;
  expect([item.status, item.findings!.length]).toEqual(['FAIL', LIMITS.itemFindings]);
  expect(item.findings![0].reason.length).toBeLessThan(2 * LIMITS.reasonChars);
});

test('a long rubric is read, or refused by its line, on another thread', async () => {
  const remarks = 'A remark.\n\n'.repeat(3000);
  expect((await rubricOf(`${remarks}1. It works.`)).items).toMatchObject([{ text: 'It works.' }]);
  const refusal = await rubricOf(`${remarks}1. It works.\n2.\n`).catch((error) => error);
  expect([refusal instanceof InputError, refusal.message]).toEqual([true, expect.stringContaining('r.md:6002:')]);
});

test('an empty item is refused by its line', async () => {
  await expect(rubricOf('1. It works.\n2.\n')).rejects.toThrow('r.md:2:');
});

test.for([`${'['.repeat(20_000)}${']'.repeat(20_000)}`, `\n${'- '.repeat(20_000)}a\nb: c`])(
  'YAML that is too deep is refused, and never taken for a workspace with no packages',
  async (deep) => {
    await expect(rubricOf(withSettings(`protect: ${deep}`))).rejects.toThrow(TOO_DEEP);
    const files: Record<string, string> = {
      'package.json': '{"scripts":{"test":"pnpm -r test"}}',
      'pnpm-lock.yaml': '',
      'pnpm-workspace.yaml': `packages: ${deep}`,
    };
    const found = detect({ files: Object.keys(files), read: async (path) => files[path] ?? null });
    await expect(found).rejects.toThrow(`pnpm-workspace.yaml: its YAML is ${TOO_DEEP}`);
  },
);

describe('the limit on time', () => {
  const named = (limit: string) => limit;

  test('stops a parser that never ends', () => {
    expect(withinLimits('YAML', () => String(/(a+)+b/.test('a'.repeat(99))), named, 50)).toMatch(/takes more than/);
  });

  test('does not count the time in which the parser had no processor', () => {
    const wait = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    expect(withinLimits('YAML', wait, named, 500)).toBe('timed-out');
  });
});

describe("a command's answer", () => {
  const reviewOf = (answer: string) =>
    createAgent({ kind: 'command', shell: 'cat answer' }, {}).review(reviewRequest({}, 1), sessionWith({ answer }));

  test.for([verdict, (reason: string) => `So:\n${fence(verdict(reason))}`])('of 5 MB is read', async (answer) => {
    expect((await reviewOf(answer('It is rude. '.repeat(420_000)))).items).toMatchObject([{ status: 'FAIL' }]);
  });

  test.for([9, 20])('of %i MiB is refused for its size', async (size) => {
    const { message, detail } = await failureOf(reviewOf(verdict('a'.repeat(size * MIB))));
    expect(message + detail).toContain('over 8 MiB');
  });
});

describe("a check's output", () => {
  const read = (report: string) => readReports({ root: folder({ report }) } as Workspace, '', 'report');
  const endless = { output: 'a'.repeat(99), pattern: '(a+)+b' };

  test('is read on another thread as it is on this one', async () => {
    const report = '1..2\nok 1 - adds\nnot ok 2 - divides\n';
    expect(await read(`${'# A remark\n'.repeat(10_000)}${report}`)).toEqual(await read(report));
    expect(await read(`<testsuite>${' '.repeat(100_000)}`)).toMatch(/cannot be read/);
  });

  test('is no report if it claims more tests than the limit', async () => {
    expect(await read('test_a (a.A) ... ok\n\nRan 999999999 tests in 0.1s\n\nOK\n')).toContain('500,000 tests');
  });

  test('makes the loop wait where reading it does not end', async () => {
    expect((await failureOf(readAside('lastMatch', endless, undefined, 500))).recovery).toEqual({ kind: 'person' });
  });

  test('is left at a cancel', async () => {
    const cancel = new AbortController();
    setTimeout(() => cancel.abort(new Error('Cancelled')), 500);
    await expect(readAside('lastMatch', endless, cancel.signal)).rejects.toThrow('Cancelled');
  });
});
