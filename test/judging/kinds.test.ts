import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, folder, git, rubric, SOLVE, writerOf } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

describe.concurrent('a document', () => {
  test("has to be JSON that fits the schema, and the user's file is left as it was", async () => {
    const dir = folder({
      'bar.md': rubric({ schema: 'schema.json' }),
      'schema.json': JSON.stringify({ required: ['usd'], properties: { usd: { type: 'integer' } } }),
      'offer.json': '{"to": "finance"}',
    });
    const writer = writerOf(
      `sed -i.bak 's/}/, "usd": ten}/' offer.json`,
      `sed -i.bak 's/ten/"ten"/' offer.json`,
      `sed -i.bak 's/"ten"/10/' offer.json`,
    );
    const args = ['--document', 'offer.json', '--rubric', 'bar.md', '--writer', writer, '--json'];
    const { json: loop, code } = await stack.cli(['run', 'Offer ten', ...args], dir);

    expect(code).toBe(0);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 3, branch: null });
    expect(JSON.parse(loop.output)).toEqual({ to: 'finance', usd: 10 });
    expect(await stack.logged(loop.id, 'writer', 2)).toMatch(/schema: .*JSON/);
    expect(await stack.logged(loop.id, 'writer', 3)).toMatch(/schema: .*usd.*integer/);
    expect(readFileSync(join(dir, 'offer.json'), 'utf8')).toBe('{"to": "finance"}');
  });

  test('that is never written is not approved, whatever else the writer leaves', async () => {
    const task = stack.script((request) => verdict(request));
    const document = join(folder(), 'memo.md');
    const loop = await stack.run({ task, document, writer: writerOf('echo done > other.md') });
    expect(loop).toMatchObject({ status: 'escalated', reason: 'stalled', output: null });
    expect(stack.calls(task, 'reviewer')).toEqual([]);
    expect(existsSync(document)).toBe(false);
  });
});

describe.concurrent('a metric', () => {
  const chasing = (bound: object, ...values: (number | string)[]) =>
    stack.run({
      repo: answerRepository({
        checks: [{ name: 'bench', run: 'echo "n=$(cat answer.txt)"', metric: { pattern: 'n=([\\d.]+)', ...bound } }],
      }),
      writer: writerOf(...values.map((value) => `echo ${value} > answer.txt`)),
      maxRounds: 6,
    });

  test('is chased for as long as it improves, and shown round by round', async () => {
    const loop = await chasing({ min: 55 }, 30, 40, 54.9, 55);
    expect(loop.status).toBe('approved');
    expect(loop.rounds.map(({ checks }) => checks[0].metric?.value)).toEqual([30, 40, 54.9, 55]);
    expect(await stack.logged(loop.id, 'writer', 3)).toContain('40 is below the minimum of 55');
    expect((await stack.cli(['status', loop.id])).stdout).toMatch(/bench 30.*bench 40.*bench 54\.9.*bench 55/s);
  });

  test('that moves away from its maximum is a stall', async () => {
    expect(await chasing({ max: 10 }, 20, 30, 40, 5)).toMatchObject({ reason: 'stalled', round: 3 });
  });

  test('that is not printed has failed', async () => {
    const { rounds } = await chasing({ max: 10 }, 'none', 5);
    expect(rounds.map(({ gate }) => gate)).toEqual(['failed', 'passed']);
  });
});

describe.concurrent('a check that serves', () => {
  async function listening() {
    const server = createServer((_, response) => response.end('42')).listen(0, '127.0.0.1');
    await once(server, 'listening');
    return { port: (server.address() as AddressInfo).port, close: () => once(server.close(), 'close') };
  }

  function serving(port: number) {
    const ready = `http://127.0.0.1:${port}`;
    const files = {
      'package.json': '{"type": "module"}',
      'server.cjs': `const answer = require('fs').readFileSync('answer.txt', 'utf8').trim();
        require('http').createServer((_, response) => response.end(answer)).listen(${port}, '127.0.0.1');`,
      'ask.cjs': `require('http').get('${ready}', (response) => response.pipe(process.stdout));`,
    };
    const check = { name: 'api', run: 'node ask.cjs | grep -x 42', serve: { run: 'node server.cjs', ready } };
    return answerRepository({ checks: [check] }, [], files);
  }

  test.for(['required', 'off'] as const)("asks each draft's own server, with the sandbox %s", async (sandbox) => {
    const { port, close } = await listening();
    await close();
    const loop = await stack.run({ repo: serving(port), sandbox, writer: writerOf('rm answer.txt', SOLVE) });

    expect(loop).toMatchObject({ status: 'approved', resultRound: 2, base: { gate: 'failed' } });
    expect(await stack.logged(loop.id, 'writer', 2)).toMatch(/did not come up.*ENOENT/s);
    await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow();
  });

  test('can use a port that browsers refuse', async () => {
    const loop = await stack.run({ repo: serving(6000), sandbox: 'required', writer: writerOf(SOLVE) });
    expect(loop.status).toBe('approved');
  });

  test("is not passed by somebody else's server on its port", async () => {
    const { port, close } = await listening();
    const writer = writerOf('echo 41 > answer.txt');
    const loop = await stack.run({ repo: serving(port), sandbox: 'off', writer, maxRounds: 1 }).finally(close);
    expect(loop).toMatchObject({ status: 'escalated', base: { gate: 'failed' } });
    expect(await stack.logged(loop.id, 'check:api', 1)).toContain('Something else already answers');
  });
});

describe.concurrent('--if-failing', () => {
  const green = () => answerRepository({}, ['It is explained.'], { 'answer.txt': '42\n' });

  test('ends as unchanged, with no writer and no branch, where every judge passes the base', async () => {
    const [task, repo] = [stack.script((request) => verdict(request)), green()];
    const { json, code } = await stack.cli(['run', task, '--if-failing', '--json'], repo);
    expect([code, json.status, json.rounds]).toEqual([0, 'unchanged', []]);
    expect(stack.calls(task).map(({ role }) => role)).toEqual(['reviewer']);
    expect(git(repo, 'branch', '--list', 'countersign/*')).toBe('');
  });

  test('does not pass a base that the policy refers to a person', async () => {
    const task = stack.script((request) => verdict(request, { 1: ['NEEDS_HUMAN', 'It is a large one.'] }));
    const files = { 'answer.txt': '42\n', 'rubrics/policy.md': '1. Large answers need a person.\n' };
    const repo = answerRepository({ policy: 'policy.md' }, [], files);
    const loop = await stack.run({ task, repo, ifFailing: true, writer: 'command:true' });
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ policy: { rules: [{ status: 'NEEDS_HUMAN' }] } }] });
  });

  test('tells the writer what the reviewer holds against a base whose checks pass', async () => {
    const task = stack.script((request) => {
      if (request.role === 'writer') return writeFiles(request, { why: 'Six sevens.' });
      return verdict(request, request.prompt.includes('Six sevens') ? {} : { 1: ['FAIL', 'No reason is given.'] });
    });
    expect(await stack.run({ task, repo: green(), ifFailing: true })).toMatchObject({ status: 'approved', round: 1 });
    expect(stack.calls(task, 'writer')[0].prompt).toContain('No reason is given.');
  });

  test('goes to work on a base whose checks fail', async () => {
    const loop = await stack.run({ repo: answerRepository(), writer: writerOf(SOLVE), ifFailing: true });
    expect(loop.status).toBe('approved');
  });
});

describe.concurrent('a result says what was not covered:', () => {
  test('the scripts that no check runs', async () => {
    const scripts = { test: 'vitest', lint: 'eslint .', build: 'tsc', typecheck: 'tsc --noEmit' };
    const checks = [
      ANSWER_CHECK,
      { name: 'types', run: 'true || npm run typecheck' },
      { name: 'made', run: 'test -f answer.txt' },
    ];
    const repo = answerRepository({ checks }, [], { 'package.json': JSON.stringify({ scripts }) });
    const { stdout } = await stack.cli(['run', 'Answer', '--writer', writerOf(SOLVE)], repo);
    const unrun = /No check runs .*/.exec(stdout)?.[0];
    expect(unrun).toContain('npm run lint');
    expect(unrun).toContain('npm run build');
    expect(unrun).toContain('npm test');
    expect(unrun).not.toContain('typecheck');
    expect(stdout).toContain('only the exit code counts: test, made.');
  });

  test('a gate that was green before any work, unless a reviewer stands behind it', async () => {
    const task = stack.script((request) => verdict(request));
    const [alone, reviewed] = await Promise.all(
      [[], ['It is done.']].map((items) =>
        stack.run({ task, repo: answerRepository({}, items, { 'answer.txt': '42\n' }), writer: writerOf('touch x') }),
      ),
    );
    expect(alone.notCovered.join()).toContain('passed before any work');
    expect(reviewed.notCovered.join()).not.toContain('passed before any work');
  });
});
