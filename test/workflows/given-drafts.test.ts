import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { splitInto, verdict, writeFiles } from '../../examples/model/replies.js';
import {
  answerRepository,
  commit,
  git,
  OWNER,
  rubric,
  SOLVE,
  writeFiles as putFiles,
  writerOf,
} from '../support/files.js';
import { latch, NEVER } from '../support/holds.js';
import { sharedKill } from '../support/shared-kill.js';
import { until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ITEMS = ['It is right.'];
const CENT = { outputTokens: 1000 };

const reviews = (task: string) => stack.reviews(task);
const writes = (task: string) => stack.calls(task, 'writer').filter(({ turn }) => turn === 0);
const messageOf = (repo: string, ref: string | null) => git(repo, 'log', '-1', '--format=%B', ref!);

describe('although the worker is killed midway,', { timeout: 240_000 }, () => {
  const kill = sharedKill(stack, 5);

  test.concurrent('a branch is reviewed and repaired after main has moved, and keeps its commits', async () => {
    const repo = answerRepository({}, ITEMS);
    const base = git(repo, 'rev-parse', 'main');
    const task = stack.script((request) => {
      if (request.role === 'reviewer')
        return verdict(request, request.prompt.includes('+Fife') ? { 1: ['FAIL', 'A typo in why.txt:2.'] } : {});
      if (writes(task).length === 1) return NEVER;
      return writeFiles(request, { 'why.txt': 'Six\nSeven\n' }, 'Mend a typo\n\nIt said "Fife".');
    });
    git(repo, 'switch', '-q', '-c', 'feature');
    commit(repo, { 'answer.txt': '42\n' }, task);
    const head = commit(repo, { 'why.txt': 'Six\nFife\n' }, 'Say why');
    git(repo, 'switch', '-q', 'main');
    commit(repo, { 'news.txt': 'Main has moved.\n' });

    const handle = await stack.countersign.review({ repo, from: 'feature', fix: true });
    await kill(() => writes(task).length === 1);

    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2, from: 'the branch feature' });
    expect([loop.base.commit, loop.task]).toEqual([base, `${task}\n\nSay why`]);
    expect(loop.rounds[0].files).toEqual(['answer.txt', 'why.txt']);
    expect(loop.rounds[0].findings).toMatchObject([{ file: 'why.txt', line: 2, blocking: true }]);
    expect(reviews(task)).toHaveLength(2);
    expect(reviews(task)[0].prompt).not.toContain('news.txt');
    expect(writes(task)[1].prompt).toContain('A typo in why.txt:2.');

    expect([git(repo, 'rev-parse', `${loop.branch}^`), git(repo, 'rev-parse', 'feature')]).toEqual([head, head]);
    expect(git(repo, 'diff', '--name-only', 'feature', loop.branch!)).toBe('why.txt');
    expect(messageOf(repo, loop.branch)).toMatch(/^Mend a typo\n\nIt said "Fife"\.\n\nCountersign-Loop: /);
  });

  test.concurrent("a branch that edits the rubric to pass itself is judged by main's", async () => {
    const repo = answerRepository({}, ITEMS);
    const task = stack.script((request) =>
      reviews(task).length === 1 ? NEVER : verdict(request, { 1: ['FAIL', 'It is not right.'] }),
    );
    const lax = rubric({ checks: [{ name: 'test', run: 'true' }] }, ['Anything goes.']);
    git(repo, 'switch', '-q', '-c', 'lax');
    commit(repo, { 'answer.txt': '42\n', 'rubrics/default.md': lax }, task);

    const handle = await stack.countersign.review({ repo, from: 'lax' });
    await kill(() => reviews(task).length === 1);

    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'escalated', open: false, branch: null });
    expect(loop.rounds).toMatchObject([{ dropped: ['rubrics/default.md'], items: [{ text: 'It is right.' }] }]);
    expect(loop.survived.map(({ text }) => text).join('\n')).toMatch(/rubrics\/default\.md/);
    expect(reviews(task)[1].prompt).not.toContain('Anything goes');
  });

  test.concurrent('a working tree is judged as it was, and the checkout and its index are untouched', async () => {
    const repo = answerRepository({}, ITEMS, { 'old.txt': 'old\n', '.gitignore': '*.log\n' });
    const task = stack.script((request) => (reviews(task).length === 1 ? NEVER : verdict(request)));
    putFiles(repo, { 'staged.txt': 'staged\n' });
    git(repo, 'add', 'staged.txt');
    putFiles(repo, { 'answer.txt': '42\n', 'staged.txt': 'edited since\n', 'new/file.txt': 'new\n', 'a.log': 'x' });
    rmSync(join(repo, 'old.txt'));
    const everything = () => [
      readFileSync(join(repo, '.git/index')),
      git(repo, 'for-each-ref', 'refs/heads'),
      readdirSync(repo, { recursive: true })
        .map(String)
        .filter((path) => !path.startsWith('.git/'))
        .toSorted(),
    ];
    const before = everything();

    const handle = await stack.countersign.review({ repo, task });
    await until(() => reviews(task).length === 1);
    putFiles(repo, { 'answer.txt': 'typed later\n' });
    await kill(() => true);

    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', from: 'the working tree', branch: null, commit: null });
    expect(loop.rounds[0].files).toEqual(['answer.txt', 'new/file.txt', 'old.txt', 'staged.txt']);
    expect(await handle.diff()).toMatch(/\+42.*\+new.*-old.*\+edited since/s);
    expect(everything()).toEqual(before);
  });

  test.concurrent('a capped loop is continued with a hint, from its best draft', async () => {
    const repo = answerRepository({}, ITEMS);
    const task = stack.script((request) => {
      if (request.role === 'split') return splitInto(request, ['A part']);
      if (request.role === 'reviewer') return verdict(request);
      if (!request.prompt.includes('six sevens'))
        return { ...writeFiles(request, { 'answer.txt': '41\n', 'first.txt': 'kept\n' }), usage: CENT };
      return writes(task).length === 2 ? NEVER : writeFiles(request, { 'answer.txt': '42\n' });
    });
    const old = await stack.run({ task, repo, maxRounds: 1 });
    expect(old).toMatchObject({ status: 'escalated', reason: 'cap', open: true });

    const handle = await stack.countersign.get(old.id).continue({ note: 'It is six sevens.', as: OWNER });
    await kill(() => writes(task).length === 2);

    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', continues: old.id, task, resultRound: 2, maxRounds: 2 });
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt\nfirst.txt');
    expect(git(repo, 'rev-list', `main..${loop.branch}`)).toBe(loop.commit);
    expect(writes(task).at(-1)!.prompt).toContain('the answer is 41');
    expect(reviews(task).map(({ prompt }) => prompt.includes('It is six sevens.'))).toEqual([true]);

    const closed = await stack.when(old.id, ({ open }) => !open);
    expect(closed).toMatchObject({ status: 'escalated', continuedBy: loop.id });
    expect(loop.chain).toMatchObject([{ id: old.id }, { id: loop.id, notes: [{ by: OWNER }] }]);
    expect(closed.costUsd).toBeGreaterThan(0);
    expect(loop.totalCostUsd).toBeCloseTo(closed.costUsd! + loop.costUsd!, 4);
  });

  test.concurrent('an approved loop is followed up by a commit on top of its own', async () => {
    const repo = answerRepository({}, ITEMS);
    const task = stack.script((request) => {
      if (request.role === 'reviewer') return reviews(task).length === 2 ? NEVER : verdict(request);
      const isFollowUp = request.prompt.includes('Also say why.');
      return writeFiles(request, isFollowUp ? { 'why.txt': 'Six sevens.\n' } : { 'answer.txt': '42\n' });
    });
    const old = await stack.run({ task, repo });
    const handle = await stack.countersign.get(old.id).continue({ note: 'Also say why.' });
    await kill(() => reviews(task).length === 2);

    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(git(repo, 'rev-list', `main..${loop.branch}`).split('\n')).toEqual([loop.commit, old.commit]);
    expect(git(repo, 'rev-parse', old.branch!)).toBe(old.commit);
    expect(messageOf(repo, loop.branch)).toMatch(new RegExp(`^Also say why\n.*Countersign-Continues: ${old.id}`, 's'));
    expect(reviews(task).at(-1)!.prompt).toMatch(/Also say why\..*\+42.*\+Six sevens\./s);
    expect(writes(task)).toHaveLength(2);
  });
});

describe('although the worker is killed after it,', { timeout: 240_000 }, () => {
  const kill = sharedKill(stack, 3);

  test.concurrent('a note in mid-write reaches the writer before anything is reviewed or delivered', async () => {
    const repo = answerRepository({}, ITEMS);
    const noted = latch();
    const task = stack.script(async (request) => {
      if (request.role === 'reviewer') return verdict(request);
      await noted.opened;
      if (writes(task).length === 2) return NEVER;
      return writeFiles(request, request.round === 1 ? { 'answer.txt': '42\n' } : { 'why.txt': 'Six sevens.\n' });
    });
    const handle = await stack.start({ task, repo });
    await until(() => writes(task).length === 1);
    expect(await handle.revise({ note: 'Also say why.' })).toMatchObject({ accepted: true });
    noted.open();
    await kill(() => writes(task).length === 2);

    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(loop.rounds[0]).toMatchObject({ passed: false, sentBack: [{ note: 'Also say why.' }] });
    expect(writes(task).map(({ prompt }) => prompt.includes('Also say why.'))).toEqual([false, true, true]);
    expect(reviews(task).map(({ prompt }) => prompt.includes('Also say why.'))).toEqual([true]);
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt\nwhy.txt');
  });

  test.concurrent(
    'a write that the kill cuts short begins again with a note that came meanwhile, and uses no round',
    async () => {
      const task = stack.script((request) =>
        request.prompt.includes('Also say why.') ? writeFiles(request, { 'answer.txt': '42\n' }) : NEVER,
      );
      const handle = await stack.start({ task, repo: answerRepository() });
      await until(() => writes(task).length === 1);
      await handle.revise({ note: 'Also say why.' });
      await kill(() => true);
      expect(await handle.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
    },
  );

  test.concurrent('a note in mid-review sends the draft back, although the reviewer passes it', async () => {
    const repo = answerRepository({}, ITEMS);
    const task = stack.script((request) => (reviews(task).length === 1 ? NEVER : verdict(request)));
    const handle = await stack.start({ task, repo, writer: writerOf(SOLVE, 'echo Six sevens. > why.txt') });
    await until(() => reviews(task).length === 1);
    expect(await handle.revise({ note: 'Also say why.' })).toMatchObject({ accepted: true });
    await kill(() => true);

    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2, rounds: [{ passed: false }, { passed: true }] });
    expect(await stack.logged(loop.id, 'writer', 2)).toContain('Also say why.');
    expect(reviews(task).at(-1)!.prompt).toContain('Also say why.');
    expect(git(repo, 'show', `${loop.branch}:why.txt`)).toBe('Six sevens.');
  });
});
