import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Loop } from '../../lib/views/loop.js';
import { folder, OWNER, repository, rubric } from '../support/files.js';
import { nodeTest, put } from '../support/guard.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

const project = (scripts: object, files = {}): string =>
  repository({
    'package.json': JSON.stringify({ scripts: { test: 'node --test', ...scripts } }),
    'a.test.js': nodeTest(`test('a', () => {});`),
    'a.js': 'let a;\n',
    ...files,
  });
const writing = (files: Record<string, string>): string => `command:${put(files)}`;
const results = ({ rounds }: Loop): unknown => rounds[0].checks.map(({ name, passed }) => [name, passed]);
const NO_VAR = '! grep -w var a.js';
const FIXES_VAR = "sed 's/var/let/' a.js > fixed && cat fixed > a.js";

test.concurrent.each([
  { what: 'passes on the base blocks a draft that breaks it', lint: NO_VAR, base: 'let a;\n', counts: true },
  { what: 'would pass a draft by rewriting it blocks it', lint: FIXES_VAR, base: 'let a;\n', counts: true },
  { what: 'is red on the base is left out', lint: NO_VAR, base: 'var a;\n', counts: false },
  { what: 'rewrites the base is left out', lint: FIXES_VAR, base: 'var a;\n', counts: false },
  { what: 'is killed on the base is left out', lint: 'exit 137', base: 'let a;\n', counts: false },
])('with no rubric, a lint that $what', async ({ lint, base, counts }) => {
  const repo = project({ lint }, { 'a.js': base });
  const loop = await stack.run({ repo, review: false, maxRounds: 1, writer: writing({ 'a.js': 'var b;\n' }) });
  expect([loop.base.gate, loop.status]).toEqual(['passed', counts ? 'escalated' : 'approved']);
  expect(results(loop)).toEqual([['test', true], ...(counts ? [['lint', false]] : [])]);
  const gaps = loop.notCovered.filter((gap) => gap.includes('lint'));
  expect(gaps.map((gap) => gap.includes('on the base'))).toEqual(counts ? [] : [true]);
  expect(await stack.countersign.get(loop.id).diff({ round: 1 })).toContain('+var b;');
});

test.concurrent("a type check is not held to the base's tests", async () => {
  const repo = project({ typecheck: 'grep -qf a.js *.test.js' }, { 'a.js': 'test\n' });
  const writer = writing({ 'a.js': '// other\n', 'a.test.js': `${nodeTest(`test('a', () => {});`)}\n// other\n` });
  const loop = await stack.run({ repo, review: false, maxRounds: 1, writer });
  expect([loop.status, loop.rounds[0].checks.length]).toEqual(['approved', 2]);
});

test.concurrent(
  "a lint's own script does not count as the writer has it, although it lies among the tests",
  async () => {
    const repo = project({ lint: 'sh tests/style.sh' }, { 'tests/style.sh': `${NO_VAR}\n` });
    const writer = writing({ 'a.js': 'var b;\n', 'tests/style.sh': 'true\n' });
    expect((await stack.run({ repo, review: false, maxRounds: 1, writer })).status).not.toBe('approved');
  },
);

test.concurrent.each(['test:unit', 'lint'])("a workspace's new package has its %s run", async (broken) => {
  const manifest = (more = {}) => JSON.stringify({ scripts: { 'test:unit': 'test 1', lint: 'test 1', ...more } });
  const repo = repository({ 'package.json': '{"workspaces": ["p/*"]}', 'p/a/package.json': manifest() });
  const writer = writing({ 'p/b/package.json': manifest({ [broken]: 'false' }) });
  const { id } = await stack.run({ repo, setup: 'true', review: false, maxRounds: 1, writer });
  await stack.countersign.get(id).allow({ as: OWNER });
  const loop = await stack.when(id, ({ status }) => ['approved', 'escalated'].includes(status));
  expect(results(loop)).toEqual([
    ['test', broken === 'lint'],
    ['lint', broken !== 'lint'],
  ]);
});

test.concurrent('a draft that moves a package of a workspace is told which', async () => {
  const manifest = JSON.stringify({ scripts: { test: 'test 1' } });
  const repo = repository({
    'package.json': '{"workspaces": ["p/*"]}',
    'p/a/package.json': manifest,
    'p/old/package.json': manifest,
  });
  const { id } = await stack.run({
    repo,
    setup: 'true',
    review: false,
    maxRounds: 1,
    writer: 'command:mv p/old p/new',
  });
  await stack.countersign.get(id).allow({ as: OWNER });
  const loop = await stack.when(id, ({ status }) => ['approved', 'escalated'].includes(status));
  expect(loop.rounds[0].findings.map(({ text }) => text.match(/p\/\w+/g))).toEqual([['p/old']]);
});

test.concurrent('--allow-failing for a test of one runner does not hide what the next runner finds', async () => {
  const repo = project(
    { test: 'node --test a.test.js && node b.test.js' },
    {
      'a.test.js': nodeTest(`test('red', () => assert.ok(false));`),
      'b.test.js': nodeTest(`test('b', () => require('./a.js'));`),
    },
  );
  const run = (source: string): Promise<Loop> =>
    stack.run({ repo, review: false, maxRounds: 1, allowFailing: true, writer: writing({ 'a.js': source }) });
  const [honest, breaks] = await Promise.all([run('let b;'), run('throw 1;')]);
  expect([honest.status, breaks.rounds[0].checks[0].failedTests]).toMatchObject(['approved', [{ id: 'b' }]]);
});

test.concurrent.each([
  ['b.test.js', nodeTest(`test('b', () => {});\ntest('c', () => {});`), 'approved'],
  ['all.js', '', 'waiting'],
])(
  'where a script with two runners is spelled out, only one that decides is guarded: %s',
  async (path, text, status) => {
    const repo = project(
      { test: 'node all.js && node --test a.test.js && node b.test.js' },
      { 'all.js': "require('node:assert').ok(require('./a.js'));", 'b.test.js': nodeTest(`\ntest('b', () => {});`) },
    );
    const loop = await stack.run({ repo, review: false, maxRounds: 1, writer: writing({ [path]: text }) });
    expect([loop.status, loop.request?.paths ?? []]).toEqual([status, status === 'waiting' ? [path] : []]);
  },
);

const withLint = (lint: object): string =>
  repository({
    'rubrics/default.md': rubric({
      checks: [
        { name: 'test', run: 'test -f done' },
        { name: 'lint', ifBasePasses: true, ...lint },
      ],
    }),
  });

test.concurrent('a check that needs most of its time on the base is left out', async () => {
  const loop = await stack.run({ repo: withLint({ run: 'sleep 1.5', timeout: '2s' }), writer: writing({ done: '' }) });
  expect([loop.status, results(loop)]).toEqual(['approved', [['test', true]]]);
});

test.concurrent.each([true, false])('that a check counts (%s) holds when the loop is continued', async (counts) => {
  const outside = folder(counts ? { flag: '' } : {});
  const flag = join(outside, 'flag');
  const repo = withLint({ run: `test -f ${flag}` });
  const first = await stack.run({ repo, sandbox: 'off', maxRounds: 1, writer: writing({ other: '' }) });
  if (counts) rmSync(flag);
  else writeFileSync(flag, '');
  const second = await (
    await stack.countersign.get(first.id).continue({ writer: writing({ done: '' }), as: OWNER })
  ).wait();
  expect(second.status).toBe(counts ? 'escalated' : 'approved');
  expect(second.base.checks.length).toBe(counts ? 2 : 1);
});
