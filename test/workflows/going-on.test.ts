import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { ADD, calculator, testsOf } from '../support/calculator.js';
import { answerRepository, folder, git, printVerdict, rubric, SOLVE, writerOf } from '../support/files.js';
import { put } from '../support/guard.js';
import { latch, NEVER } from '../support/holds.js';
import { until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ITEMS = ['It is right.'];
const ALMOST = 'echo 41 > answer.txt; echo kept > first.txt';

const goOn = async (id: string, options = {}) => (await stack.countersign.get(id).continue(options)).wait();

describe.concurrent('continue', () => {
  test('takes a stronger writer, keeps the other options, and is told as one story', async () => {
    const repo = answerRepository();
    const old = await stack.run({ repo, writer: writerOf(ALMOST), maxRounds: 1, budget: 3, branch: 'fix/answer' });
    const ran = await stack.cli(['continue', old.id, '--writer', writerOf(SOLVE), '--note', 'Six sevens', '--json']);
    const loop = ran.json;
    expect(loop).toMatchObject({ status: 'approved', budgetUsd: 3, branch: 'fix/answer', continues: old.id });
    expect(git(repo, 'show', 'fix/answer:first.txt')).toBe('kept');

    const { stdout: report } = await stack.cli(['report', loop.id]);
    expect(report).toMatch(/The story so far.*escalated.*approved.*Six sevens/s);
    expect(report).toMatch(/Total spend.*2 loops/);
    expect(await stack.countersign.get(old.id).ship()).toMatchObject({
      accepted: false,
      reason: expect.stringContaining(`goes on as ${loop.id}`),
    });
  });

  test('asks nobody again about a change that was allowed, and a follow-up gets a branch of its own', async () => {
    const repo = answerRepository();
    const old = await stack.run({ repo, writer: writerOf(`${SOLVE}; echo '{}' > package.json`), branch: 'fix' });
    const handle = stack.countersign.get(old.id);
    await handle.allow();
    await handle.wait();
    await expect(handle.continue()).rejects.toThrow(/approved\. Say with --note/);
    expect((await handle.revise({ note: 'More.' })).reason).toContain(`countersign continue ${old.id} --note`);

    const loop = await goOn(old.id, { note: 'More.', writer: writerOf('touch more.txt') });
    expect(loop).toMatchObject({ status: 'approved', branch: `countersign/${loop.id}` });
    expect(git(repo, 'diff', '--name-only', 'fix', loop.branch!)).toBe('more.txt');
  });

  test('is no way to have a failed draft reviewed again by the same reviewer', async () => {
    const task = stack.script((request) =>
      verdict(request, stack.calls(task).length === 1 ? { 1: ['FAIL', 'It is not.'] } : {}),
    );
    const old = await stack.run({ task, repo: answerRepository({}, ITEMS), writer: writerOf(SOLVE), maxRounds: 1 });
    const same = await goOn(old.id);
    expect([same.status, stack.calls(task, 'reviewer').length]).toEqual(['escalated', 1]);
    const other = await goOn(same.id, { reviewer: `command:${printVerdict(['PASS'])}` });
    expect([other.status, other.chain.length]).toEqual(['approved', 3]);
  });

  test('stops a loop that is running, and says what is lost', async () => {
    const task = stack.script(() => NEVER);
    const { id } = await stack.start({ task, repo: answerRepository() });
    await until(() => stack.calls(task).length === 1);
    const loop = await goOn(id, { writer: writerOf(SOLVE) });
    expect([loop.status, loop.warnings[0]]).toEqual(['approved', expect.stringContaining('was still running')]);
    expect((await stack.when(id, ({ open }) => !open)).status).toBe('cancelled');
  });

  test('goes on with a document', async () => {
    const dir = folder({ 'bar.md': rubric({ checks: [{ name: 'two', run: 'grep -q two notes.md' }] }) });
    const where = { document: join(dir, 'notes.md'), rubric: join(dir, 'bar.md') };
    const old = await stack.run({ ...where, writer: writerOf('echo one > notes.md'), maxRounds: 1 });
    expect((await goOn(old.id, { writer: writerOf('echo two >> notes.md') })).output).toBe('one\ntwo\n');
  });
});

describe.concurrent('the tests of a delivered commit', () => {
  const MULTIPLY = put({
    'calc.js': `${ADD}exports.times = (a, b) => a * b;\n`,
    'test/times.test.js': testsOf(`test('multiplies', () => assert.equal(calc.times(2, 3), 6));`),
  });

  test('are retired by a follow-up that removes them, and by every loop that continues that one', async () => {
    const old = await stack.run({ repo: calculator(), writer: writerOf(MULTIPLY) });
    const loop = await goOn(old.id, { note: 'Tidy up.', writer: writerOf('rm test/times.test.js') });
    expect(loop).toMatchObject({ reason: 'ship', rounds: [{ retired: [] }, { retired: ['multiplies'] }] });
    await expect(goOn(loop.id)).rejects.toThrow(/waits for `countersign ship/);
    const next = await goOn(loop.id, { note: 'More.', writer: writerOf('touch more.txt') });
    expect([next.reason, next.rounds.at(-1)!.retired]).toEqual(['ship', ['multiplies']]);
  });

  test('may be added to', async () => {
    const old = await stack.run({ repo: calculator(), writer: writerOf(MULTIPLY) });
    const more = `echo "test('by zero', () => assert.equal(calc.times(2, 0), 0));" >> test/times.test.js`;
    expect((await goOn(old.id, { note: 'Test zero.', writer: writerOf(more) })).status).toBe('approved');
  });
});

describe.concurrent('a note', () => {
  test('goes with the draft to any loop that starts from it', async () => {
    const repo = answerRepository();
    const handle = await stack.start({ repo, writer: writerOf(SOLVE), shipIt: 'required', maxRounds: 2 });
    await handle.wait();
    await handle.revise({ note: 'Say why.' });
    await handle.wait();
    const idle = await stack.run({ repo, from: handle.id, writer: 'command:cat', maxRounds: 2 });
    expect(idle.status).toBe('escalated');
    expect(await stack.logged(idle.id, 'writer', 2)).toContain('Say why.');
    expect((await (await stack.countersign.review({ repo, from: handle.id })).wait()).status).toBe('escalated');
  });

  test('in the last round stops the delivery, and reaches the writer of the loop that continues', async () => {
    const held = latch();
    const task = stack.script(async (request) => {
      await held.opened;
      return writeFiles(
        request,
        request.prompt.includes('Say why.') ? { 'why.txt': 'Because' } : { 'answer.txt': '42\n' },
      );
    });
    const handle = await stack.start({ task, repo: answerRepository(), maxRounds: 1 });
    await until(() => stack.calls(task).length === 1);
    await handle.revise({ note: 'Say why.' });
    held.open();
    expect(await handle.wait()).toMatchObject({ status: 'escalated', reason: 'cap', rounds: [{ passed: false }] });
    expect((await handle.revise({ note: 'Go on.' })).reason).toContain(`countersign continue ${handle.id}`);
    expect((await goOn(handle.id)).rounds.at(-1)).toMatchObject({ passed: true, files: ['answer.txt', 'why.txt'] });
  });

  test('that sent a draft back makes it overridden, should somebody ship it after all', async () => {
    const repo = answerRepository();
    const handle = await stack.start({ repo, writer: writerOf(SOLVE, 'touch more'), shipIt: 'required' });
    await handle.wait();
    await handle.revise({ note: 'More.' });
    expect(await handle.wait()).toMatchObject({ roundToShip: 2, rounds: [{ passed: false }, { passed: true }] });
    await handle.ship({ round: 1 });
    const loop = await handle.wait();
    expect(loop.status).toBe('overridden');
    expect(git(repo, 'log', '-1', '--format=%B', loop.branch!)).toMatch(/although .*sent.* back/);
  });
});

test.concurrent("a split's tasks start from the best draft, or from the base", async () => {
  const repo = answerRepository();
  const writer = `command:if grep -q 'one part of'; then ${SOLVE}; else ${ALMOST}; fi`;
  const { id } = await stack.run({ repo, writer, reviewer: 'command:false', maxRounds: 1 });
  const filesAfter = async (...flags: string[]) => {
    const dir = folder({ 'tasks.yaml': (await stack.cli(['split', id, ...flags])).stdout });
    const [handle] = await stack.countersign.batch(join(dir, 'tasks.yaml'));
    return git(repo, 'diff', '--name-only', 'main', (await handle.wait()).branch!);
  };
  expect(await Promise.all([filesAfter(), filesAfter('--from-base')])).toEqual(['answer.txt\nfirst.txt', 'answer.txt']);
});
