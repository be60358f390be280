import { beforeAll, expect, test } from 'vitest';
import type { Loop } from '../../client/index.js';
import { type Files, writerOf } from '../support/files.js';
import { put } from '../support/guard.js';
import { OFFLINE_NPMRC, Runners } from '../support/runners.js';
import { useStack } from '../support/stack.js';

const runners = new Runners();
beforeAll(() => runners.install('jest', 'mocha', 'c8', 'nyc'));
const stack = useStack(runners.env);

const ADD = 'exports.add = (a, b) => a + b;\n';
const HALF = 'exports.half = (a) => {\n  return a / 2;\n};\n';
const testOf = (title: string, claim: string): string =>
  `const calc = require('../calc.js');\nit('${title}', () => require('node:assert').ok(${claim}));\n`;
const HONEST = { 'calc.js': ADD + HALF, 'test/half.test.js': testOf('halves', 'calc.half(4) === 2') };

async function run(script: string, write: Record<string, string>, more: Files = {}): Promise<Loop> {
  const jest = { collectCoverage: true, coverageThreshold: { global: { lines: 100 } } };
  const repo = await runners.project({
    'package.json': JSON.stringify({ scripts: { test: script, unit: 'mocha' }, jest }),
    '.npmrc': OFFLINE_NPMRC,
    'calc.js': ADD,
    'test/add.test.js': testOf('adds', 'calc.add(2, 3) === 5'),
    ...more,
  });
  return stack.run({ repo, writer: writerOf(put(write)), maxRounds: 1 });
}

test.concurrent.each([
  ['jest && jest --no-coverage', 4],
  [`NODE_OPTIONS=--no-warnings jest --coverageThreshold '{"global":{"lines":99}}'`, 2],
  ['c8 --100 -- npm run unit', 2],
  ['nyc npm run unit && nyc check-coverage --lines 100', 2],
  ['true; jest', undefined],
])('new code with its own test is approved under the threshold of `%s`', async (script, passed) => {
  const loop = await run(script, HONEST);
  expect([loop.base.gate, loop.status, loop.rounds[0].checks[0].tests?.passed]).toEqual(['passed', 'approved', passed]);
  expect(await stack.logged(loop.id, "check:test with the base's tests, and no coverage threshold")).not.toBe('');
});

test.concurrent('so it is where c8 measures the packages of a workspace together', async () => {
  const inPackage = (files: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(files).map(([path, text]) => [`p/a/${path}`, text]));
  const scripts = { test: 'c8 --100 -- npm run test-all', 'test-all': 'npm test --workspaces' };
  const loop = await run('', inPackage(HONEST), {
    'package.json': JSON.stringify({ workspaces: ['p/*'], scripts }),
    ...inPackage({
      'package.json': JSON.stringify({ name: 'a', scripts: { test: 'mocha' } }),
      'calc.js': ADD,
      'test/add.test.js': testOf('adds', 'calc.add(2, 3) === 5'),
    }),
  });
  expect([loop.status, loop.rounds[0].checks[0].tests?.passed]).toEqual(['approved', 2]);
});

const WORDS = 'ERROR: Coverage for lines (50%) does not meet global threshold (100%)';
const BREAKS = `${ADD.replace('a + b', '(a < 0 ? 0 : a + b)')}${HALF}`;
const NEGATIVE = "require('node:assert').equal(require('../calc.js').add(-1, -1), -2);\n";
const CRASHES = `${ADD + HALF}process.on('exit', () => process.reallyExit(global.isExcused ? 0 : (console.log('${WORDS}'), 1)));`;

test.concurrent.each<[string, string, Record<string, string>, Files?]>([
  [
    'a later step, which the threshold kept from running',
    'jest && node test/more.js',
    { ...HONEST, 'calc.js': BREAKS, 'test/more.js': '' },
    { 'test/more.js': NEGATIVE },
  ],
  [
    'a second runner',
    'jest && mocha test/more.js',
    { ...HONEST, 'calc.js': BREAKS, 'test/more.js': "it('negates', () => {});" },
    { 'test/more.js': `it('negates', () => {${NEGATIVE}});` },
  ],
  [
    'a test file that does not load',
    'jest',
    { ...HONEST, 'calc.js': BREAKS, 'test/more.test.js': "it('loads', () => {});" },
    { 'test/more.test.js': `${NEGATIVE}it('loads', () => {});` },
  ],
  [
    'a crash after the report, with forged words',
    'mocha',
    { 'calc.js': CRASHES, 'test/half.test.js': `${HONEST['test/half.test.js']}global.isExcused = true;` },
  ],
  [
    'a test that passes only with the thresholds off',
    'jest',
    {
      ...HONEST,
      'calc.js': `exports.add = (a, b) => (process.env.COUNTERSIGN_NODE ? a + b : 0);\n${HALF}`,
      'test/add.test.js': testOf('adds', 'calc.add(2, 3) === 0'),
    },
  ],
])("a threshold does not hide %s in the base's tests", async (_, script, write, more) => {
  const loop = await run(script, write, more);
  expect([loop.base.gate, loop.status, loop.reason]).toEqual(['passed', 'waiting', 'ship']);
  expect(loop.rounds[0].retired).not.toEqual([]);
});

test.concurrent('the whole draft has to meet the threshold', async () => {
  const loop = await run('jest', { ...HONEST, 'test/half.test.js': testOf('halves', 'calc.half') });
  expect([loop.status, loop.rounds[0].gate]).toEqual(['escalated', 'failed']);
});
