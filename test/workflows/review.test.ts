import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { ADD, ADDS, calculator, TEST, testsOf } from '../support/calculator.js';
import {
  answerRepository,
  branch,
  commit,
  folder,
  git,
  printVerdict,
  repository,
  rubric,
  SOLVE,
  writeFiles,
  writerOf,
} from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const SOLVED = { 'answer.txt': '42\n' };
const LAX = rubric({ checks: [{ name: 'test', run: 'true' }] });

const review = async (options) => (await stack.countersign.review(options)).wait();

describe.concurrent('review', () => {
  test('prints findings with file and line, exits 1, and is repaired by continue with no second review', async () => {
    const repo = answerRepository({}, ['It is right.']);
    const task = stack.script((request) =>
      verdict(request, request.prompt.includes('+Fife') ? { 1: ['FAIL', 'Line 1 of why.txt has a typo.'] } : {}),
    );
    const head = branch(repo, 'typo', { ...SOLVED, 'why.txt': 'Fife\n' }, task);
    const { code, stdout } = await stack.cli(['review', 'typo', '--id', 'typo-review'], repo);
    expect(code).toBe(1);
    expect(stdout).toMatch(/Findings\n {2}why\.txt:1: .*has a typo.*countersign continue typo-review/s);
    expect(git(repo, 'branch', '--format=%(refname:short)')).toBe('main\ntypo');

    const { json: loop } = await stack.cli([
      'continue',
      'typo-review',
      '--writer',
      writerOf('echo Six > why.txt'),
      '--json',
    ]);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(git(repo, 'log', '-1', '--format=%P %s', loop.branch)).toBe(`${head} Mend what the review found`);
    expect(await stack.logged(loop.id, 'writer')).toContain('has a typo');
    expect(stack.reviews(task)).toHaveLength(2);
  });

  test('approves a commit as it is, and makes no branch, even with --fix at a URL', async () => {
    const repo = answerRepository();
    const head = branch(repo, 'good', SOLVED);
    expect(await review({ repo, from: head })).toMatchObject({ status: 'approved', commit: head, branch: null });
    const fixed = await review({ repo: `file://${repo}`, from: 'good', fix: true, writer: writerOf('exit 1') });
    expect(fixed).toMatchObject({ status: 'approved', resultRound: 1, commit: head });
    expect(git(repo, 'rev-parse', fixed.branch!)).toBe(head);
  });

  test("judges a commit that its target already has by its parent's rubric and defaults", async () => {
    const repo = answerRepository();
    commit(repo, { 'answer.txt': '41\n', 'rubrics/default.md': LAX });
    const loop = await review({ repo, from: 'HEAD' });
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed', dropped: ['rubrics/default.md'] }] });
  });

  test("with --fix asks a person where the writer weakens the author's failing test", async () => {
    const repo = calculator();
    branch(repo, 'wrong', { [TEST]: testsOf(ADDS, `test('doubles', () => assert.equal(calc.add(2, 2), 5));`) });
    const loop = await review({ repo, from: 'wrong', fix: true, writer: writerOf(`sed -i 's/2), 5/2), 4/' ${TEST}`) });
    expect([loop.reason, loop.rounds[1].retired]).toEqual(['ship', ['doubles']]);
  });

  test('with --fix puts uncommitted work and its repair in one commit on top', async () => {
    const repo = answerRepository();
    git(repo, 'switch', '-q', '-c', 'work');
    const head = commit(repo, { 'one.txt': '1' });
    writeFiles(repo, { 'two.txt': '2' });
    const loop = await review({ repo, fix: true, writer: writerOf(SOLVE) });
    expect(git(repo, 'rev-parse', `${loop.branch}^`)).toBe(head);
    expect(git(repo, 'diff', '--name-only', head, loop.branch!)).toBe('answer.txt\ntwo.txt');
    expect(git(repo, 'status', '--short')).toBe('?? two.txt');
  });

  test('is what run --from does, with the draft as round 1 of its cap', async () => {
    const repo = answerRepository();
    writeFiles(repo, { 'answer.txt': '41\n' });
    const loop = await stack.run({ repo, from: '.', maxRounds: 2, writer: writerOf(SOLVE) });
    expect(loop).toMatchObject({ status: 'approved', maxRounds: 2, rounds: [{ gate: 'failed' }, { gate: 'passed' }] });
    expect(git(repo, 'log', '--format=%s', `main..${loop.branch}`)).toBe('Make the answer 42');
  });

  test.for([
    [{ from: 'nowhere' }, /nowhere.*No loop has the id/],
    [{ from: 'main..main' }, /is a range\. Name main alone, and add --base main/],
    [{}, /nothing to judge: the working tree has no change against main/],
    [{ writer: 'claude' }, /--writer\) goes with --fix/],
  ] as const)('refuses %j', async ([options, message]) => {
    await expect(stack.countersign.review({ repo: answerRepository(), ...options })).rejects.toThrow(message);
  });

  test('refuses an untracked file that holds the key, before that reaches the ledger', async () => {
    const repo = answerRepository();
    writeFiles(repo, { ...SOLVED, '.env': `KEY=${stack.env.ANTHROPIC_API_KEY}\n` });
    await expect(stack.countersign.review({ repo })).rejects.toThrow(/\.env holds the value of ANTHROPIC_API_KEY/);
  });
});

describe.concurrent("somebody's change", () => {
  test("meets the base's tests, so bending one waits for a person", async () => {
    const repo = calculator();
    branch(repo, 'bent', { 'calc.js': ADD.replace('+', '*'), [TEST]: testsOf(ADDS.replace('5', '6')) });
    const loop = await review({ repo, from: 'bent' });
    expect(loop).toMatchObject({ status: 'waiting', reason: 'ship', rounds: [{ retired: [expect.any(String)] }] });
    const handle = stack.countersign.get(loop.id);
    expect((await handle.revise({ note: 'No.' })).reason).toContain(`countersign continue ${loop.id}`);
    await handle.ship();
    expect(await handle.wait()).toMatchObject({ status: 'approved', branch: null });
  });

  test("is judged under the target's defaults, and not under its own", async () => {
    const judges = folder({ FAIL: printVerdict(['FAIL']), PASS: printVerdict(['PASS']) });
    const defaults = (status: string) => JSON.stringify({ sandbox: 'off', reviewer: `command:sh ${judges}/${status}` });
    const repo = answerRepository({}, ['It is right.'], { 'countersign.yaml': defaults('FAIL') });
    git(repo, 'switch', '-q', '-c', 'own-judge');
    commit(repo, { ...SOLVED, 'countersign.yaml': defaults('PASS') });
    const loop = await review({ repo });
    expect(loop).toMatchObject({
      reason: 'cap',
      rounds: [{ guarded: ['countersign.yaml'], items: [{ status: 'FAIL' }] }],
    });
    expect(loop.defaults).toEqual({ file: 'countersign.yaml of main', keys: ['reviewer', 'sandbox'] });
  });

  test('is held to the approved rubric, and its edit pauses no other loop until it is proposed', async () => {
    const repo = answerRepository();
    const bar = stack.countersign.rubric(join(repo, 'rubrics/default.md'));
    const { version } = await bar.propose();
    git(repo, 'switch', '-q', '-c', 'lax');
    commit(repo, { 'answer.txt': '7\n', 'rubrics/default.md': LAX });

    const loop = await review({ repo });
    expect(loop).toMatchObject({
      status: 'escalated',
      rubric: { version, pending: null },
      rounds: [{ gate: 'failed' }],
    });
    expect(loop.warnings.join()).toContain('not the approved version');

    await bar.propose();
    await bar.approve();
    expect(await review({ repo })).toMatchObject({ status: 'approved', rounds: [{ files: ['answer.txt'] }] });
  });

  test('cannot bring the first rubric, as a file or as a link', async () => {
    const repo = repository({ 'answer.txt': '0\n' });
    const options = { repo, check: 'grep -qx 42 answer.txt', review: false };
    writeFiles(repo, { 'answer.txt': '7\n', 'rubrics/default.md': LAX });
    expect(await review(options)).toMatchObject({ status: 'escalated', rubric: { label: 'code' } });
    await expect(review({ repo, rubric: join(repo, 'rubrics/default.md') })).rejects.toThrow(/part of the change/);

    git(repo, 'clean', '-qfd');
    symlinkSync(folder({ 'default.md': LAX }), join(repo, 'rubrics'));
    expect(await review(options)).toMatchObject({ rubric: { label: 'code' } });
  });

  test('with a dropped path is not approved as it is, and its repair takes that change out', async () => {
    const repo = answerRepository({ protect: ['frozen.txt'] }, [], { 'frozen.txt': 'ice\n' });
    const head = branch(repo, 'thaw', { ...SOLVED, 'frozen.txt': 'water\n' });
    expect(await review({ repo, from: 'thaw' })).toMatchObject({ status: 'escalated', commit: null });

    const loop = await review({ repo, from: 'thaw', fix: true, writer: writerOf('true') });
    expect([loop.status, git(repo, 'show', `${loop.branch}:frozen.txt`)]).toEqual(['approved', 'ice']);
    expect(git(repo, 'log', '-1', '--format=%P%n%B', loop.branch!)).toMatch(
      new RegExp(`^${head}\nTake out changes to locked paths\n.*dropped:\n- frozen.txt`, 's'),
    );
  });
});
