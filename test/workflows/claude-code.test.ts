import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { httpError, verdict, writeFiles } from '../../examples/model/replies.js';
import { installClaudeCode, QUIET } from '../support/claude-code.js';
import { answerRepository, folder, git } from '../support/files.js';
import { NEVER } from '../support/holds.js';
import { TestStack, unique, until } from '../support/stack.js';

const stack = new TestStack();
const AGENT = 'claude-code:claude-sonnet-5-6';
const OPTIONS = { writer: AGENT, reviewer: AGENT, sandbox: 'required' } as const;
const ONE_CENT = { outputTokens: 1000 };

beforeAll(async () => {
  const login = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-dummy-login-for-tests' };
  await stack.open({ ...QUIET, ...login, HOME: folder(), PATH: `${await installClaudeCode()}:${process.env.PATH}` });
});
afterAll(() => stack.close());

test('Claude Code waits out its usage limit, then writes and reviews in the sandbox, with its cost known', async () => {
  const resetsAt = Math.floor(Date.now() / 1000) + 5 * 3600;
  const headers = {
    'anthropic-ratelimit-unified-status': 'rejected',
    'anthropic-ratelimit-unified-reset': String(resetsAt),
    'anthropic-ratelimit-unified-representative-claim': 'five_hour',
  };
  const task = stack.script((request) => {
    if (stack.calls(task).length === 1) return httpError(429, { headers });
    const reply = request.role === 'writer' ? writeFiles(request, { 'answer.txt': '42\n' }) : verdict(request);
    return { ...reply, usage: ONE_CENT };
  });
  const repo = answerRepository({}, ['It is right.']);
  const handle = await stack.start({ task, repo, ...OPTIONS });
  expect(await stack.when(handle.id, ({ status }) => status !== 'running')).toMatchObject({ reason: 'limit' });
  expect(await stack.sql('SELECT until FROM limits')).toEqual([{ until: new Date(resetsAt * 1000) }]);

  await handle.retry();
  const loop = await handle.wait();
  expect(loop).toMatchObject({
    status: 'approved',
    resultRound: 1,
    sandbox: 'bubblewrap',
    costUsd: 0.03,
    warnings: [],
  });
  expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt');
});

test("Claude Code loops that run at once pass their batch's budget by no more than a call each", async () => {
  const glob = { tools: [{ name: 'Glob', input: { pattern: '*' } }], usage: { outputTokens: 20_000 }, delayMs: 300 };
  const task = stack.script(() => glob);
  const loops = ['a', 'b', 'c'].map((name) => ({ id: unique(name) }));
  const batch = { budget: 1, defaults: { task, repo: answerRepository(), ...OPTIONS }, loops };
  const handles = await stack.countersign.batch(join(folder({ 'loops.json': JSON.stringify(batch) }), 'loops.json'));
  const ended = await Promise.all(handles.map((handle) => handle.wait()));
  expect(ended.map(({ reason }) => reason)).toEqual(['budget', 'budget', 'budget']);
  // Five calls use the budget up. One that is hung up on as it begins writes nothing.
  const answered = stack.calls(task, 'writer').filter(({ signal }) => !signal.aborted);
  expect(answered.length).toBeLessThanOrEqual(5 + loops.length);
});

test('what Claude Code has spent is in the ledger when its worker is killed in mid-run', async () => {
  const glob = { tools: [{ name: 'Glob', input: { pattern: '*' } }], usage: ONE_CENT };
  const task = stack.script(({ turn }) => (turn < 2 ? glob : NEVER));
  const handle = await stack.start({ task, repo: answerRepository(), ...OPTIONS });
  await stack.when(handle.id, ({ costUsd }) => costUsd === 0.02 && stack.calls(task).length === 3);
  await stack.killWorker();

  await until(() => stack.calls(task)[2].signal.aborted);
  expect((await handle.status()).costUsd).toBe(0.02);
});
