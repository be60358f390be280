import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { calculator, RENAME } from '../support/calculator.js';
import { answerRepository, branch, folder, git, SOLVE, writerOf } from '../support/files.js';
import { runCli, unique, until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ITEMS = ['It does the task.'];
const handleOf = ({ id }: { id: string }) => stack.countersign.get(id);
/** Asks until its prompt has the answer. */
const asking = (before = 'true') =>
  `command:grep -q 'Take 42' && { ${SOLVE}; exit; }; ${before}; echo 'Which number?'; exit 77`;

describe.concurrent('several ids', () => {
  test('are allowed at once, each with its own result, and a wrong one stops them all', async () => {
    const repo = answerRepository({ setup: 'true' });
    const [last, first, plain] = await Promise.all(
      ['echo all: > Makefile', 'echo lib > requirements.txt', 'true'].map((more) =>
        stack.run({ repo, writer: writerOf(`${SOLVE}; ${more}`) }),
      ),
    );
    expect((await stack.cli(['allow', last.id, 'no-such-loop'], repo)).code).toBe(2);
    expect((await handleOf(last).status()).acts).toEqual([]);

    const ran = await stack.cli(['allow', last.id, first.id, plain.id, last.id, '--json'], repo);
    expect(ran.code).toBe(1);
    expect(ran.json).toMatchObject([
      { accepted: true, loop: { id: last.id, status: 'approved' } },
      { accepted: true, loop: { id: first.id } },
      { accepted: false, loop: { id: plain.id } },
    ]);
    expect((await handleOf(first).wait()).status).toBe('approved');
  });

  test('are retried and cancelled at once', async () => {
    const repo = answerRepository();
    const loops = await Promise.all([0, 1].map(() => stack.run({ repo, writer: writerOf('touch x'), maxRounds: 1 })));
    const ids = loops.map(({ id }) => id);
    const retried = await stack.cli(['retry', ...ids], repo);
    expect(retried).toMatchObject({ code: 0, stdout: expect.stringContaining(`countersign wait ${ids.join(' ')}`) });
    expect((await stack.cli(['cancel', ...ids, 'no-such-loop'], repo)).code).toBe(2);
    expect((await handleOf(loops[0]).wait()).open).toBe(true);
    const cancelled = await stack.cli(['cancel', ...ids, '--json'], repo);
    expect(cancelled.json).toMatchObject(ids.map((id) => ({ id, status: 'cancelled' })));
  });
});

describe.concurrent('a question', () => {
  test('reads as one, also where the writer has changed a guarded file', async () => {
    const repo = answerRepository();
    const ran = await stack.cli(['run', 'Choose', '--writer', asking('echo all: > Makefile')], repo);
    expect((await stack.cli(['list', '--repo', repo])).stdout).toMatch(/ waiting \(a question\) /);
    expect(ran.stdout).toMatch(/waiting: the writer has a question[^]*Which number\?/);
    expect(ran.stdout).not.toMatch(/permission|allow |Not covered/);
  });

  test.for(['true', 'touch begun'])('stays open in a loop that continues it, after `%s`', async (before) => {
    const old = await stack.run({ repo: answerRepository(), writer: asking(before) });
    expect(old.rounds).toMatchObject([{ gate: null, findings: [] }]);
    expect((await handleOf(old).ship({ as: 'a@example.com' })).reason).toContain('countersign revise');
    await expect(handleOf(old).continue({ shipIt: 'off' })).rejects.toThrow('has a question');
    const next = await handleOf(old).continue({ maxRounds: 2 });
    expect(await next.wait()).toMatchObject({ request: { paths: [], reason: 'Which number?' } });
    expect(await stack.logged(next.id, 'writer')).toBe('');
    await next.revise({ note: 'Take 42.' });
    const loop = await next.wait();
    expect(loop.status).toBe('approved');
    expect(loop.rounds.at(-1)!.files.includes('begun')).toBe(before !== 'true');
  });

  test('is answered by the note of continue, which the writer and the reviewer get with it', async () => {
    const task = stack.script((request) => verdict(request));
    const old = await stack.run({ task, repo: answerRepository({}, ITEMS), writer: asking() });
    const loop = await (await handleOf(old).continue({ note: 'Take 42.' })).wait();
    expect(loop.status).toBe('approved');
    for (const prompt of [await stack.logged(loop.id, 'writer'), stack.reviews(task)[0].prompt])
      expect(prompt).toMatch(/Which number\?.*Take 42\./);
  });
});

test.concurrent('a note can hold a log, from a file or standard input, which stays out of the commit', async () => {
  const steps = Array.from({ length: 5000 }, (_, i) => `\u001B[32mstep ${i}\u001B[0m is fine`);
  const log = `\uFEFF${steps.toSpliced(2500, 0, 'FAILED: Take 42 \0').join('\r\n')}`;
  const dir = folder({ 'ci.log': log, 'huge.log': log.repeat(4), 'empty.log': '\n' });
  const repo = answerRepository();
  const writer = `command:if grep -q 'Take 42'; then ${SOLVE}; else touch x; fi`;
  const [{ id }, asked] = await Promise.all([
    stack.run({ repo, writer, maxRounds: 1 }),
    stack.run({ repo, writer: asking() }),
  ]);
  for (const [file, why] of [
    ['huge.log', 'at most|limit'],
    ['empty.log', 'is empty'],
    ['gone.log', 'cannot be read'],
  ])
    expect(await stack.cli(['revise', asked.id, '--note-file', `${dir}/${file}`], repo)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(why),
    });

  const next = await stack.cli(['continue', id, '--note', 'Mend CI.', '--note-file', `${dir}/ci.log`, '--json'], repo);
  expect(next.json.status).toBe('approved');
  expect(next.json.acts[0].note).toMatch(/^Mend CI\.\n\nstep 0 is fine\nstep 1/);
  expect(git(repo, 'log', '-1', '--format=%B', next.json.branch).length).toBeLessThan(1000);
  expect((await stack.cli(['status', next.json.id])).stdout.length).toBeLessThan(5000);

  await runCli(['revise', asked.id, '--note-file', '-'], { cwd: repo, env: stack.env, input: log });
  expect((await handleOf(asked).wait()).status).toBe('approved');
});

test.concurrent("a note has none of its shell's secrets, and a log may have a stray byte", async () => {
  const repo = answerRepository();
  const { id } = await stack.run({ repo, writer: writerOf('touch x'), maxRounds: 1 });
  const log = `${folder({ log: Buffer.from('FAIL token=tok-5f0c91d2e7 \xFF', 'latin1') })}/log`;
  const flags = ['--note-file', log, '--writer', writerOf(SOLVE), '--json'];
  const { json: loop, stdout } = await stack.cli(['continue', id, ...flags], repo, { CI_TOKEN: 'tok-5f0c91d2e7' });
  expect(loop.acts[0].note).toMatch(/^FAIL token=\[redacted]/);
  expect(stdout + git(repo, 'log', '-1', loop.branch)).not.toContain('5f0c91d2e7');
});

test.concurrent('a batch reports a step as the loop that has continued it', async () => {
  const [repo, id] = [answerRepository(), unique('step')];
  const loops = [{ id, task: 'Solve', repo, writer: writerOf('touch x'), maxRounds: 1 }];
  const file = `${folder({ 'tasks.json': JSON.stringify({ loops }) })}/tasks.json`;
  expect((await stack.cli(['batch', file])).code).toBe(1);
  const second = await (await handleOf({ id }).continue({ writer: writerOf('touch y') })).wait();
  const third = await handleOf(second).continue({ writer: writerOf(SOLVE) });
  const again = await stack.cli(['batch', file, '--json']);
  expect([again.code, again.json]).toMatchObject([0, [{ id: third.id, status: 'approved' }]]);
});

test.concurrent('a webhook says what is asked, and which command answers it', async ({ onTestFinished }) => {
  const texts = new Map<string, string>();
  const server = createServer((request, response) => {
    void json(request).then((body: any) => response.end(() => texts.set(body.loop.id, body.text)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const notify = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const [question, change] = await Promise.all([
    stack.run({ notify, repo: answerRepository(), writer: asking() }),
    stack.run({ notify, repo: calculator(), writer: writerOf(`${RENAME}; touch Makefile`) }),
  ]);
  await until(() => texts.size === 2);
  expect(texts.get(question.id)).toMatch(`Question: Which number?`);
  expect(texts.get(question.id)).toMatch(`To answer: countersign revise ${question.id} --note`);
  expect(texts.get(change.id)).toMatch(/Guarded changes: Makefile\n[^]*Retired tests: adds\n/);
  expect(texts.get(change.id)).toMatch(`To answer: countersign allow ${change.id}\n`);
});

describe.concurrent('plain output', () => {
  test("has a rubric's caveats and Temporal's address once, and status has them always", async () => {
    const [repo, env] = [answerRepository(), { COUNTERSIGN_HOME: folder() }];
    const run = (...flags: string[]) => stack.cli(['run', 'Solve', '--writer', writerOf(SOLVE), ...flags], repo, env);
    await run('--json');
    const first = await run();
    expect(first.stdout).toMatch(/No reviewer read the draft[^]*Temporal UI/);
    const id = unique('again');
    const second = await run('--id', id, '--allow=Makefile');
    expect(second.stdout).toMatch(/gate passed\n[^]*Not covered\n +Changes to Makefile/);
    expect(second.stdout).not.toMatch(/No reviewer|Temporal|threshold|score/);
    const { stdout } = await stack.cli(['status', id], repo, env);
    expect(stdout).toContain('No reviewer read the draft');
    expect(stdout).toContain(`${stack.env.COUNTERSIGN_UI_URL}/namespaces/default/workflows/${id}`);
  });

  test("says that a review requests changes, with a check's failing lines and no hidden check's", async () => {
    const hidden = { name: 'secret', run: 'echo the limit is 7; exit 1', hidden: true };
    const repo = answerRepository({ checks: [{ name: 'test', run: 'echo "got $(cat answer.txt)"; exit 1' }, hidden] });
    branch(repo, 'mine', { 'answer.txt': '41\n' });
    const ran = await stack.cli(['review', 'mine'], repo);
    expect(ran).toMatchObject({ code: 1, stdout: expect.stringMatching(/\| got 41[^]* changes requested/) });
    expect(ran.stdout).not.toMatch(/escalated|the limit is/);
    expect((await stack.cli(['list', '--repo', repo])).stdout).toMatch(/ changes requested /);
  });
});
