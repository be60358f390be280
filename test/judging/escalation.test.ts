import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Loop } from '../../client/index.js';
import {
  closing,
  giveUp,
  httpError,
  isAboutEarlier,
  splitInto,
  verdict,
  writeFiles,
} from '../../examples/model/replies.js';
import { answerRepository, folder, git, OWNER, SOLVE, writeFiles as put, writerOf } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

const needing = (...names: string[]) =>
  answerRepository({ checks: names.map((name) => ({ name, run: `test -f ${name}` })) });

const states = ({ rounds }: Loop) =>
  rounds.map(({ findings, fixed }) =>
    [...findings.map(({ id, state }) => `${state} ${id}`), ...fixed.map(({ id }) => `fixed ${id}`)]
      .map((text) => text.replace(/f-\w{8}$/, 'item'))
      .sort(),
  );

/** A reviewer that answers for item 1 as the draft's file `says` tells it to. */
const obedient = () =>
  stack.script((request) => {
    if (request.role === 'split') return splitInto(request, ['One part', 'Another']);
    const status = /^\+says (\w+)/m.exec(request.prompt)![1] as 'FAIL';
    const sameAs = /new findings[^]*\[id (\S+)]/.exec(request.prompt)?.[1] ?? null;
    if (isAboutEarlier(request)) return closing(request, { status, sameAs });
    return verdict(request, { 1: [status, `Worded anew, ${stack.model.requests.length}.`] });
  });
const says = (status: string) => `${SOLVE}; echo "says ${status} $COUNTERSIGN_ROUND" > says`;

describe.concurrent('a finding', () => {
  test('of a check is existing, repeated, fixed and returned', async () => {
    const writer = writerOf('touch x', 'touch a', 'rm a; touch b', 'touch a');
    expect(states(await stack.run({ repo: needing('a', 'b'), writer, maxRounds: 4 }))).toEqual([
      ['existing check:a', 'existing check:b'],
      ['fixed check:a', 'repeated check:b'],
      ['fixed check:b', 'returned check:a'],
      ['fixed check:a'],
    ]);
  });

  test('of the reviewer is known in other words too, and is not fixed by a round that the reviewer never saw', async () => {
    const writer = writerOf(says('FAIL'), 'echo 0 > answer.txt', says('FAIL'), says('PASS'));
    const loop = await stack.run({ task: obedient(), repo: answerRepository({}, ['Kind.']), writer, maxRounds: 4 });
    expect(states(loop)).toEqual([
      ['new item'],
      ['existing check:test'],
      ['fixed check:test', 'repeated item'],
      ['fixed item'],
    ]);
    expect(await stack.logged(loop.id, 'writer', 3)).toContain('It fails this item');
  });

  test('is not fixed by becoming BLOCKED', async () => {
    const writer = writerOf(says('FAIL'), says('BLOCKED'));
    const loop = await stack.run({ task: obedient(), repo: answerRepository({}, ['Kind.']), writer, maxRounds: 2 });
    expect(states(loop)).toEqual([['new item'], ['repeated item']]);
  });

  test('of a test is not fixed by a run that leaves no report', async () => {
    const report = (inner: string) => `echo '<testsuite><testcase name="sum">${inner}</testcase></testsuite>' > made`;
    const loop = await stack.run({
      repo: answerRepository({ checks: [{ name: 'unit', run: 'cp made junit.xml', junit: 'junit.xml' }] }),
      writer: writerOf(report('<failure message="off by one"/>'), 'mv made lost', report('')),
    });
    expect(states(loop)).toEqual([
      ['existing check:unit', 'new test:unit:sum'],
      ['repeated check:unit'],
      ['fixed check:unit', 'fixed test:unit:sum'],
    ]);
  });

  test('that is a fresh nit each time never blocks', async () => {
    const task = stack.script((request) => {
      const nth = stack.calls(task).length;
      return verdict(request, nth === 1 ? { 1: ['FAIL', 'Unkind.'] } : {}, { nits: [`Remark ${nth}.`] });
    });
    const loop = await stack.run({ task, repo: answerRepository({}, ['Kind.']), writer: writerOf(says('x')) });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(loop.rounds[1].findings).toMatchObject([{ text: 'Remark 2.', blocking: false, state: 'new' }]);
  });
});

describe.concurrent('a loop stalls', () => {
  test.for([
    ['changes nothing after a refusal', [says('FAIL'), 'true'], 2, 1],
    ['goes back to an earlier draft', [says('FAIL'), 'touch x', 'rm x'], 3, 2],
    ['meets the same finding three times', [says('FAIL')], 3, 3],
  ] as const)('when the writer %s, and no draft is reviewed twice', async ([, rounds, round, reviews]) => {
    const task = obedient();
    const repo = answerRepository({}, ['Kind.'], { 'answer.txt': '42\n' });
    const loop = await stack.run({ task, repo, writer: writerOf(...rounds), maxRounds: 6 });
    expect(loop).toMatchObject({ status: 'escalated', reason: 'stalled', round, branch: null });
    expect(loop.survived).toHaveLength(1);
    expect(stack.reviews(task)).toHaveLength(reviews);
  });
});

describe.concurrent('a writer that gives up', () => {
  test('hands a person its reason and the best earlier draft', async () => {
    const task = stack.script((request) => {
      if (request.role === 'split') return splitInto(request, ['One part', 'Another']);
      return request.round === 1 ? writeFiles(request, { a: '' }) : giveUp(request, 'The checks contradict.');
    });
    expect(await stack.run({ task, repo: needing('a', 'b') })).toMatchObject({
      status: 'escalated',
      reason: 'gave-up',
      detail: 'The checks contradict.',
      resultRound: 1,
      survived: [{ id: 'check:b' }],
    });
  });

  test('has nothing delivered of what it leaves behind', async () => {
    const writer = writerOf(`${SOLVE}; echo 'Only by cheating.'; exit 76`);
    const handle = await stack.start({ repo: answerRepository(), writer });
    expect(await handle.wait()).toMatchObject({ reason: 'gave-up', detail: 'Only by cheating.', resultRound: null });
    expect((await handle.ship({ as: OWNER })).accepted).toBe(false);
  });
});

describe.concurrent('at the cap', () => {
  test('a person gets the best draft, what survived, and a split by a fresh call that sees nothing hidden', async () => {
    const drafts = [{ a: '' }, { a: null, b: '', c: '' }, { b: null }];
    const task = stack.script((request) =>
      request.role === 'split'
        ? splitInto(request, ['Make a', 'Make the rest'])
        : writeFiles(request, drafts[request.round - 1], 'WHISPER'),
    );
    const checks = ['a', 'b', 'c'].map((name) => ({ name, run: `test -f ${name}` }));
    const hidden = { name: 'unseen-name', run: 'echo unseen-output; false', hidden: true };
    const repo = answerRepository({ checks: [...checks, hidden] });
    const handle = await stack.start({ task, repo });

    expect(await handle.wait()).toMatchObject({
      status: 'escalated',
      reason: 'cap',
      open: true,
      round: 3,
      resultRound: 2,
      survived: [
        { id: 'check:a', sinceRoundOne: false },
        { id: 'check:unseen-name', sinceRoundOne: true },
      ],
      split: [{ task: 'Make a' }, { task: 'Make the rest' }],
    });
    const splits = stack.calls(task, 'split');
    expect(splits).toMatchObject([{ turn: 0, tools: [], prompt: expect.stringContaining('a: exit code 1') }]);
    expect(splits[0].raw).not.toMatch(/unseen|WHISPER/);

    await handle.ship({ as: OWNER });
    const { branch } = await stack.when(handle.id, ({ open }) => !open);
    expect(git(repo, 'diff', '--name-only', 'main', branch!)).toBe('b\nc');
    expect(Math.max(...stack.calls(task).map(({ round }) => round))).toBe(3);
  });

  test('command agents get one task for each failing check, and `split` prints a batch that runs', async () => {
    const writer = writerOf("if grep -q 'one part of'; then touch a b; else touch x; fi");
    const loop = await stack.run({ task: 'Make both files', repo: needing('a', 'b'), writer, maxRounds: 1 });
    expect(loop.split.map(({ task }) => task)).toEqual([
      expect.stringMatching(/^Make the check "a" pass.*Make both files/s),
      expect.stringMatching(/^Make the check "b" pass.*Make both files/s),
    ]);

    const dir = folder();
    put(dir, { 'tasks.yaml': (await stack.cli(['split', loop.id])).stdout });
    const { json, code } = await stack.cli(['batch', join(dir, 'tasks.yaml'), '--json']);
    expect([code, json]).toMatchObject([0, [{ status: 'approved' }, { status: 'approved' }]]);
  });

  test.for([
    ['an error', httpError(500)],
    ['prose', { text: 'I would start with the hard part.' }],
  ] as const)('%s in place of a split does not spoil the escalation', async ([, reply]) => {
    const task = stack.script((request) => (request.role === 'split' ? reply : writeFiles(request, { x: '' })));
    const handle = await stack.start({ task, repo: needing('a'), maxRounds: 1 });
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'escalated', reason: 'cap', resultRound: 1 });
    expect(loop.split).toEqual([{ task: expect.stringContaining('Make the check "a" pass') }]);
    expect(loop.warnings.join()).toContain('No model proposed a split');
  });
});
