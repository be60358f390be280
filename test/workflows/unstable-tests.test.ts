import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Files, OWNER, repository, rubric, writerOf } from '../support/files.js';
import { findings, put } from '../support/guard.js';
import { Runners, tarball, VIRTUALENV } from '../support/runners.js';
import { useStack } from '../support/stack.js';

const runners = new Runners();
beforeAll(() => runners.install('mocha'));
const stack = useStack(runners.env);

const NODE_IMPORTS = "const { describe, it } = require('node:test');\n";
const FIX = { 'answer.js': 'module.exports = 42;\n' };

function nodeProject(script: string, tests: string): Files {
  return {
    'package.json': JSON.stringify({ scripts: { test: script } }),
    'answer.js': 'module.exports = 41;\n',
    'test/answer.test.js': `const assert = require('node:assert');\nconst answer = require('../answer.js');\n${tests}\n`,
  };
}

const THROWING_BODY =
  "describe('answer', () => { assert.equal(answer, 42); it('is even', () => assert(answer % 2 === 0)); });";
const TIMED_TITLES =
  "it('is right at ' + Date.now(), () => assert.equal(answer, 42));\nit('is there at ' + Date.now(), () => assert(answer));";

describe.concurrent('an entry of the base that was never a stable test', () => {
  const APPROVED = { status: 'approved', base: { gate: 'failed' }, rounds: [{ retired: [] }] };
  const run = (repo: string, write: Record<string, string>) =>
    stack.run({ repo, writer: writerOf(put(write)), maxRounds: 1 });

  describe.each([
    ['a describe body that threw under node:test', 'node --test', NODE_IMPORTS + THROWING_BODY],
    ['a describe body that threw under vitest', 'vitest run --globals', THROWING_BODY],
    ['a describe body that threw under mocha', 'mocha', THROWING_BODY],
    ['done() called twice under mocha', 'mocha', "it('calls back', (done) => { done(); if (answer !== 42) done(); });"],
    ['a title that holds Date.now()', 'node --test', NODE_IMPORTS + TIMED_TITLES],
  ])('such as %s', (_, script, tests) => {
    test('does not stand in the way of the fix', async () => {
      const loop = await run(await runners.project(nodeProject(script, tests)), FIX);
      expect(loop).toMatchObject(APPROVED);
    });

    test('nor of a fix that brings a test', async () => {
      const imports = script === 'node --test' ? NODE_IMPORTS : '';
      const added = `${imports}it('is positive', () => require('node:assert')(require('../answer.js') > 0));\n`;
      const loop = await run(await runners.project(nodeProject(script, tests)), { ...FIX, 'test/more.test.js': added });
      expect(loop).toMatchObject(APPROVED);
    });
  });

  test('such as a failing pytest teardown does not stand in the way of the fix', async () => {
    const tests = [
      'import pytest, answer',
      '@pytest.fixture\ndef checked():\n    yield\n    assert answer.VALUE == 42',
      'def test_fails_twice(checked):\n    assert answer.VALUE == 42',
      'def test_fails_afterwards(checked):\n    assert answer.VALUE > 0\n',
    ];
    const files = { 'answer.py': 'VALUE = 41\n', 'tests/test_answer.py': tests.join('\n\n') };
    const loop = await run(await runners.project(files, { setup: VIRTUALENV }), { 'answer.py': 'VALUE = 42\n' });
    expect(loop).toMatchObject(APPROVED);
  });
});

describe.concurrent("a draft's set-up", () => {
  const deep = tarball('deep', 42);
  let isDown = true;
  const url = () => `http://127.0.0.1:${(registry.address() as AddressInfo).port}`;
  const registry = createServer(({ url: path }, response) => {
    if (path === '/deep.tgz') return response.end(deep);
    if (path !== '/deep') return response.writeHead(404).end('{}');
    if (isDown) return response.writeHead(503).end('{}');
    const version = { name: 'deep', version: '1.0.0', dist: { tarball: `${url()}/deep.tgz` } };
    return response.end(JSON.stringify({ name: 'deep', versions: { '1.0.0': version } }));
  });
  beforeAll(() => once(registry.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => void registry.close());

  /** Runs a loop whose writer adds that dependency, and allows it. */
  async function dependOn(name: string) {
    const flags = '--noproxy 127.0.0.1 --fetch-retries 0 --no-audit --no-fund --no-update-notifier';
    const repo = repository({
      'rubrics/default.md': rubric({
        setup: `npm install --registry ${url()} ${flags}`,
        checks: [{ name: 'test', run: `test "$(node -p 'require("./answer.js")')" = 42` }],
      }),
      '.gitignore': 'node_modules\n',
      'package.json': '{ "name": "app" }',
    });
    const write = put({
      'package.json': JSON.stringify({ name: 'app', dependencies: { [name]: '1.0.0' } }),
      'answer.js': `module.exports = require('${name}');\n`,
    });
    const { id } = await stack.run({ repo, writer: writerOf(write), maxRounds: 1 });
    const handle = stack.countersign.get(id);
    await handle.allow({ as: OWNER });
    await stack.when(id, ({ reason }) => reason !== 'permission');
    return handle;
  }

  test('gives no verdict while the registry is down, and `retry` goes on once it is back', async () => {
    const handle = await dependOn('deep');
    const waiting = await handle.wait();
    expect(waiting).toMatchObject({
      status: 'waiting',
      reason: 'error',
      detail: expect.stringContaining('no verdict'),
    });
    expect(waiting.rounds.flatMap((round) => round.findings)).toEqual([]);

    isDown = false;
    await handle.retry({ as: OWNER });
    await stack.when(waiting.id, ({ reason }) => reason !== 'error');
    expect(await handle.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
  });

  test('fails the draft that names a package which does not exist', async () => {
    const loop = await (await dependOn('depe')).wait();
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed' }] });
    expect(findings(loop)).toContain('setup: exit code 1');
  });
});
