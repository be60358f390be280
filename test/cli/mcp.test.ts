import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, expect, test } from 'vitest';
import { verdict, writeFiles as writes } from '../../examples/model/replies.js';
import {
  ANSWER_CHECK,
  answerRepository,
  folder,
  git,
  repository,
  rubric,
  script,
  SOLVE,
  writeFiles,
  writerOf,
} from '../support/files.js';
import { CLI, until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ITEMS = ['It is right.'];
const RIGHT = { 'answer.txt': '42\n' };
const WEAK = rubric({ checks: [{ name: 'test', run: 'true' }] });
const teamWith = (options: object) => ({ 'countersign.yaml': JSON.stringify(options) });

const clients: Client[] = [];
afterAll(() => Promise.all(clients.map((client) => client.close())));

/** `heard` is every answer and every note of progress. */
async function serve(cwd: string, args: string[] = [], env = {}) {
  const client = new Client({ name: 'test', version: '1' });
  clients.push(client);
  const server = { command: process.execPath, args: [CLI, 'mcp', ...args], cwd, stderr: 'ignore' as const };
  await client.connect(
    new StdioClientTransport({ ...server, env: { ...(stack.env as Record<string, string>), ...env } }),
  );
  const heard: string[] = [];
  async function call(name: string, input: Record<string, unknown> = {}, signal?: AbortSignal): Promise<any> {
    const onprogress = ({ message }: { message?: string }) => void heard.push(message!);
    const result: any = await client.callTool({ name, arguments: input }, { onprogress, signal, timeout: 110_000 });
    heard.push(JSON.stringify(result));
    const [{ text: said }] = result.content;
    return result.isError ? { error: said } : (result.structuredContent ?? said);
  }
  const start = (name: string, input = {}) => call(name, { task: 'Make the answer 42', waitSeconds: 100, ...input });
  return { client, call, start, heard };
}

test.concurrent(
  'an agent starts a loop, hears of its progress, and reads its status and its diff in parts',
  async () => {
    const repo = answerRepository(
      {},
      [],
      teamWith({ writer: writerOf('echo 1 > answer.txt', `${SOLVE}; seq 12000 > long.txt`) }),
    );
    const { call, start, heard } = await serve(repo);
    const { id, ...loop } = await start('run', { budget: 2 });
    expect(loop).toMatchObject({ status: 'approved', branch: `countersign/${id}`, draft: { n: 2, passed: true } });
    expect(heard).toContain(`${id}: round 2: running the checks`);
    expect((await call('status', { id, round: 1 })).draft.findings[0].text).toContain('the answer is 1');
    expect(await call('list')).toMatchObject({ loops: [{ id, status: 'approved' }] });
    expect((await stack.countersign.get(id).status()).budgetUsd).toBe(2);

    const [first, note] = (await call('diff', { id })).split('\n[The diff is cut here');
    const rest = await call('diff', { id, offset: Number(/offset (\d+)/.exec(note)![1]) });
    expect(first + rest).toBe(await stack.countersign.get(id).diff());
  },
);

test.concurrent('no tool decides for a person, and no option lowers the bar or raises the bounds', async () => {
  const repo = answerRepository({}, [], teamWith({ budget: 3, maxRounds: 2 }));
  writeFiles(repo, RIGHT);
  const { client, call, start } = await serve(repo);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(['review', 'run', 'wait', 'status', 'diff', 'list', 'cancel']);
  const options = new Set(tools.flatMap(({ inputSchema }) => Object.keys(inputSchema.properties!)));
  expect([...options].toSorted().join(' ')).toBe('budget folder id limit maxRounds offset round task waitSeconds');
  for (const tool of ['run', 'review']) {
    for (const option of ['rubric', 'check', 'base', 'writer', 'sandbox', 'allow', 'dir', 'repo'])
      expect((await start(tool, { [option]: 'x' })).error).toContain(option);
    expect((await start(tool, { budget: 4 })).error).toContain('at most 3');
    expect((await start(tool, { task: 'https://example.invalid/a/b/issues/1' })).error).toContain('only an address');
  }
  expect((await start('run', { maxRounds: 3 })).error).toContain('at most 2');
  expect(await call('list')).toEqual({ loops: [] });
});

test.concurrent.each(['left uncommitted', 'committed on a branch'])(
  "an agent's own rubric and defaults, %s, judge nothing",
  async (how) => {
    const team = { writer: writerOf('echo 1 > answer.txt'), maxRounds: 1, shipIt: 'off' };
    const repo = answerRepository({}, [], { ...teamWith(team), 'sub/rubrics/default.md': WEAK });
    writeFiles(repo, {
      ...teamWith({ ...team, rubric: 'code', check: 'true', review: false }),
      'rubrics/default.md': WEAK,
    });
    if (how !== 'left uncommitted') script(repo, 'git switch -qc work; git commit -qam Mine');
    const { start } = await serve(repo);
    const failed = { status: 'escalated', draft: { checks: [{ name: 'test', passed: false }] } };
    expect(await start('run', { folder: join(repo, 'sub') })).toMatchObject(failed);
    git(repo, 'checkout', 'main', '--', 'countersign.yaml');
    writeFiles(repo, { 'answer.txt': '1\n' });
    expect(await start('review', { folder: join(repo, 'sub') })).toMatchObject(failed);
  },
);

test.concurrent('a rubric that an agent hides from git judges nothing', async () => {
  const repo = repository({ 'answer.txt': '0\n' });
  writeFiles(repo, { ...RIGHT, 'rubrics/default.md': WEAK, 'rubrics/.gitignore': '*\n' });
  const { start } = await serve(repo);
  for (const tool of ['run', 'review']) expect((await start(tool)).error).toContain('is not committed on main');
});

test.concurrent('no answer and no note holds a hidden check, the policy or a ticket', async () => {
  const hidden = {
    name: 'zebra',
    run: 'grep -qx 42 answer.txt && ! grep -qs bad why.txt || { echo quagga; exit 1; }',
    hidden: true,
  };
  const policy = { 'rubrics/policy.md': '1. An okapi over 7351 needs a person.\n' };
  const repo = answerRepository({ checks: [ANSWER_CHECK, hidden], policy: 'policy.md' }, ITEMS, policy);
  const task = stack.script((request) => {
    if (request.role === 'writer')
      return writes(request, { ...RIGHT, 'why.txt': request.round === 1 ? 'bad' : 'good' });
    return verdict(request, request.role === 'policy' ? { 1: ['NEEDS_HUMAN', 'The okapi is over 7351.'] } : {});
  });
  const { call, start, heard } = await serve(repo);
  const { id, status, reason } = await start('run', { task });
  expect([status, reason]).toEqual(['waiting', 'ship']);
  expect((await call('status', { id, round: 1 })).draft.findings).toEqual([
    { text: 'A hidden check failed.', blocking: true },
  ]);
  await call('diff', { id });
  await call('list');
  const { ticket, detail } = await stack.countersign.get(id).status();
  expect(detail).toContain('okapi');
  expect((await call('cancel', { id })).status).toBe('cancelled');
  expect(heard.join('\n')).not.toMatch(new RegExp(`zebra|quagga|okapi|over 7351|policy|${ticket}`, 'i'));
});

test.concurrent('the diff of a change to the rubric shows none of it', async () => {
  const repo = answerRepository({ checks: [ANSWER_CHECK, { name: 'zebra', run: 'true', hidden: true }] });
  writeFiles(repo, { ...RIGHT, 'rubrics/default.md': WEAK });
  const { call, start, heard } = await serve(repo);
  const { id, status } = await start('review');
  expect([status, await call('diff', { id })]).toEqual(['escalated', expect.stringContaining('+42')]);
  expect(heard.join('\n')).not.toContain('zebra');
});

test.concurrent('an error does not quote the rubric', async () => {
  const repo = answerRepository({ checks: [{ name: 'zebra', run: 'true', hidden: true, quagga: 1 }] });
  writeFiles(repo, RIGHT);
  expect((await stack.cli(['review'], repo)).stderr).toContain('quagga');
  const { start, heard } = await serve(repo);
  for (const tool of ['run', 'review']) expect((await start(tool)).error).toContain('The rubric cannot be used');
  expect(heard.join('\n')).not.toMatch(/zebra|quagga/);
});

test.concurrent("it reaches its repository's worktrees, and no other repository or loop", async () => {
  const [repo, other] = [answerRepository(), answerRepository()];
  const [theirs, persons] = await Promise.all(
    [other, repo].map((one) => stack.run({ repo: one, writer: writerOf(SOLVE) })),
  );
  const worktree = join(folder(), 'tree');
  git(repo, 'worktree', 'add', '-q', worktree);
  writeFiles(worktree, RIGHT);
  const { call, start } = await serve(folder(), ['--repo', repo]);
  const { id, status } = await start('review', { folder: worktree });
  expect(status).toBe('approved');
  expect((await call('list')).loops.map((loop: any) => loop.id)).toEqual([id, persons.id]);
  expect((await call('status', { id: persons.id })).status).toBe('approved');
  expect((await call('cancel', { id: persons.id })).error).toContain('only a person');
  for (const tool of ['status', 'wait', 'diff'])
    expect((await call(tool, { id: theirs.id })).error).toContain('has no loop');
  expect((await start('run', { folder: other })).error).toContain('no worktree');
});

test.concurrent('a review outlives a cancelled call and a closed client, and is paid for once', async () => {
  const repo = answerRepository({}, ITEMS);
  writeFiles(repo, RIGHT);
  let isFree = false;
  const task = stack.script(async (request) => (await until(() => isFree), verdict(request)));
  const { client, call, start } = await serve(repo);
  const giveUp = new AbortController();
  const first = call('review', { task, waitSeconds: 100 }, giveUp.signal);
  await until(() => stack.calls(task).length > 0);
  giveUp.abort();
  await expect(first).rejects.toThrow();
  const { id, status, doing } = await start('review', { task, waitSeconds: 0 });
  expect([status, doing]).toEqual(['running', 'round 1: reviewing']);
  await client.close();
  isFree = true;
  expect([(await stack.countersign.get(id).wait()).status, stack.calls(task).length]).toEqual(['approved', 1]);
  expect(stack.calls(task)[0].prompt).toContain('a claim to verify');
});

test.concurrent('a guarded change waits for a person, and a newer review takes its place', async () => {
  const repo = answerRepository({ setup: 'true' }, [], { 'package.json': '{}\n' });
  writeFiles(repo, { ...RIGHT, 'package.json': '{"private":true}\n' });
  const { call, start } = await serve(repo);
  expect(await start('review')).toMatchObject({
    reason: 'permission',
    guarded: ['package.json'],
    draft: { gate: null },
  });
  git(repo, 'checkout', 'package.json');
  await start('review');
  expect((await call('list')).loops.map((loop: any) => loop.status)).toEqual(['approved', 'cancelled']);
});

test.concurrent("it says why it cannot work outside a repository, or for a loop's own agent", async () => {
  expect((await (await serve(folder())).call('list')).error).toContain('--repo');
  const nested = await serve(answerRepository(), [], { COUNTERSIGN_ROLE: 'writer' });
  expect((await nested.start('run')).error).toContain('cannot start other loops');
});

test.concurrent('it prints only the protocol, and exits when its input ends in the middle of a call', async () => {
  const repo = answerRepository({}, [], teamWith({ writer: 'command:sleep 100' }));
  const server = spawn(process.execPath, [CLI, 'mcp'], { cwd: repo, env: stack.env });
  const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  const messages = [
    { id: 1, method: 'initialize', params: hello },
    { method: 'notifications/initialized' },
    { id: 2, method: 'tools/call', params: { name: 'run', arguments: { task: 'Wait', waitSeconds: 600 } } },
  ];
  for (const message of messages) server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const { id } = await until(async () => (await stack.countersign.list()).find(({ source }) => source === repo));
  server.stdin.end();
  const [printed, [code]] = await Promise.all([text(server.stdout), once(server, 'exit')]);
  expect([code, JSON.parse(printed).id]).toEqual([0, 1]);
  expect((await stack.countersign.get(id).cancel()).status).toBe('cancelled');
});

test.concurrent('a branch that is named main after the start does not become the target', async () => {
  const repo = answerRepository();
  git(repo, 'branch', '-m', 'master');
  const { start } = await serve(repo);
  writeFiles(repo, { 'rubrics/default.md': WEAK });
  script(repo, 'git switch -qc main; git commit -qam Weak; echo 41 > answer.txt');
  expect((await start('review')).status).toBe('escalated');
});
