import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { inTurns, verdict, writeFiles } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, git, OWNER, SOLVE, writeFiles as put, writerOf } from '../support/files.js';
import { need } from '../support/needs.js';
import { until, useStack } from '../support/stack.js';

const SECRETS = {
  DATABASE_URL: 'postgres://app:s3cr3t-pw-of-db@db.internal/app',
  GH_PAT: 'ghp_dummy0123456789abcdefghijklmnop',
  PIN_TOKEN: 'zq81hf72k',
  LICENCE: 'AAAA-1234-dummy-9876',
};
const WORDS = { MAIL_PASSWORD: 'hunterhunter', DB_PASSWORD: 'postgres', SHOP_PASSWORD: 'bookshop' };
const stack = useStack({ ...SECRETS, ...WORDS, STAGE: 'staging' });

test('what a check lists and prints is redacted in logs, prompts and findings, whatever its name', async () => {
  const password = '$(echo "$DATABASE_URL" | cut -d: -f3 | cut -d@ -f1)';
  const run = `echo "stage $STAGE: $DATABASE_URL $GH_PAT $LICENCE ${password}"; grep -qx 42 answer.txt`;
  const repo = answerRepository({ checks: [{ name: 'test', run, env: [...Object.keys(SECRETS), 'STAGE'] }] });
  const turns = [[{ name: 'check', input: {} }], [{ name: 'write', input: { path: 'answer.txt', content: '42\n' } }]];
  const task = stack.script((request) => inTurns(request, turns));
  const loop = await stack.run({ task, repo });
  expect(loop.status).toBe('approved');

  const prompts = stack.calls(task).map(({ raw }) => raw);
  const tables = ['logs', 'events', 'verdicts'].map((table) => stack.sql(`SELECT t::text FROM ${table} t`));
  const everything = JSON.stringify([prompts, loop, await Promise.all(tables)]);
  expect(prompts.join()).toContain('stage staging: [redacted] [redacted] [redacted] [redacted]');
  for (const secret of [...Object.values(SECRETS), 's3cr3t-pw-of-db']) expect(everything).not.toContain(secret);
});

test("a secret leaves no part of itself where a failing test's line is cut", async () => {
  const run = `seq 9000; echo "not ok 1 - $(printf %0170d 0) $GH_PAT"; seq 9000; grep -qx 42 answer.txt`;
  const repo = answerRepository({ checks: [{ name: 'test', run, env: ['GH_PAT'] }] });
  const loop = await stack.run({ repo, writer: writerOf('echo 7 > answer.txt'), maxRounds: 1 });
  expect(JSON.stringify(loop)).toContain('000 [redacted]');
  expect(JSON.stringify(loop)).not.toContain('ghp_');
});

test('a secret in a large copied file is redacted, and the data around it is not', async () => {
  const run = 'tail -n 2 users.jsonl; grep -qx 42 answer.txt';
  const bar = { checks: [{ name: 'test', run }], copy: ['users.jsonl'] };
  const repo = answerRepository(bar, [], { '.gitignore': 'users.jsonl\n' });
  const rows = Array.from({ length: 5000 }, (_, i) => `{"key": "customer-${i}", "api_token": "t0k3n-of-${i}"}\n`);
  put(repo, { 'users.jsonl': rows.join('') });
  const loop = await stack.run({ repo, writer: writerOf(SOLVE) });
  const log = await stack.logged(loop.id, 'check:test', 1);
  expect(log).toContain('{"key": "customer-4999", "api_token": "[redacted]"}');
  expect(log).not.toContain('t0k3n');
});

test('a password that is a plain word is redacted, and a default or a word of the base refuses no draft', async () => {
  const repo = answerRepository({}, [], { 'README.md': 'The bookshop\n' });
  const shell = `echo "mail: $MAIL_PASSWORD, db: $DB_PASSWORD"; echo postgres bookshop > notes.txt; ${SOLVE}`;
  const loop = await stack.run({ repo, writer: writerOf(shell) });
  expect(loop).toMatchObject({ status: 'approved', rounds: [{ files: ['answer.txt', 'notes.txt'] }] });
  expect(await stack.logged(loop.id, 'writer')).toContain('mail: [redacted], db: postgres');
});

test('nothing hidden is in the commit, the report, the receipt or a webhook', async ({ onTestFinished }) => {
  need('ssh-keygen');
  const posts: string[] = [];
  const hooks = createServer(
    (request, response) => void text(request).then((body) => (posts.push(body), response.end())),
  );
  await once(hooks.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void hooks.close());
  const notify = `http://127.0.0.1:${(hooks.address() as AddressInfo).port}`;

  const scored = { name: 'HUSH-name', run: 'sh .rubric/HUSH.sh', files: ['HUSH.sh'], hidden: true };
  const files = { 'rubrics/HUSH.sh': 'echo HUSH output; echo "score: 0.8317"; test -f more || test -f HUSH-file' };
  const policy = (rule: string) => ({ 'rubrics/policy.md': `1. ${rule}\n` });
  const scripted = (more: Record<string, string>) =>
    stack.script((request) => {
      if (request.role === 'writer') return writeFiles(request, { 'answer.txt': '42\n', ...more });
      return verdict(request, request.role === 'policy' ? { 1: ['FAIL', 'HUSH reason: it is over 7319.'] } : {});
    });
  const cases = [
    { check: { ...scored, run: `${scored.run}; true`, metric: { pattern: 'score: (\\S+)', min: 0.9173 } }, more: {} },
    { check: scored, more: {} },
    { check: scored, more: { more: '' } },
  ];

  for (const { check, more } of cases) {
    const bar = { checks: [ANSWER_CHECK, check], policy: 'policy.md' };
    const repo = answerRepository(bar, ['It is right.'], { ...files, ...policy('HUSH rule: 7319 at most.') });
    const handle = await stack.start({ task: scripted(more), repo, notify, maxRounds: 1 });
    expect((await handle.wait()).status).toBe('escalated');
    const tasks = (await handle.status()).split ?? [];
    expect(tasks.map(({ task }) => task.split('\n')[0])).toEqual([expect.not.stringContaining('HUSH')]);
    put(repo, policy('HUSH rule: 7318 at most.'));
    await stack.countersign.rubric(join(repo, 'rubrics/default.md')).reject({ as: OWNER, note: 'HUSH: keep 7319.' });
    await handle.ship({ as: OWNER });
    const { status, commit } = await stack.when(handle.id, ({ open }) => !open);
    expect(status).toBe('overridden');
    await until(() => posts.some((post) => post.includes(handle.id) && post.includes('overridden')));

    const note = JSON.parse(git(repo, 'notes', '--ref=countersign', 'show', commit!));
    const published = {
      commit: git(repo, 'log', '-1', '--format=%B', commit!),
      report: (await stack.cli(['report', handle.id])).stdout,
      receipt: Buffer.from(note.payload, 'base64').toString(),
      webhooks: posts.join('\n'),
    };
    for (const said of Object.values(published)) {
      expect(said).toContain(handle.id);
      expect(said).not.toMatch(/HUSH|0\.8317|0\.9173|\b731[89]\b/);
    }
  }
});

test.concurrent.for([
  'echo $PIN_TOKEN > conf',
  'echo $DATABASE_URL > conf',
  'touch $PIN_TOKEN.txt',
  'echo $MAIL_PASSWORD > conf',
])('a draft is not delivered after `%s`', async (shell) => {
  const loop = await stack.run({ repo: answerRepository(), writer: writerOf(`${SOLVE}; ${shell}`) });
  expect(loop).toMatchObject({ reason: 'error', commit: null, detail: expect.stringContaining('keys') });
  expect(loop.detail).not.toContain(SECRETS.PIN_TOKEN);
});

test.concurrent('a file that was not kept for its key blocks until it is made anew', async () => {
  const first = `if [ -f begun ]; then ${SOLVE}; else touch begun; echo "$GH_PAT" > work.txt; exit 1; fi`;
  const loop = await stack.run({
    repo: answerRepository(),
    writer: writerOf(first, 'touch other', 'echo mine > work.txt'),
  });
  expect(loop).toMatchObject({ status: 'approved', resultRound: 3 });
});
