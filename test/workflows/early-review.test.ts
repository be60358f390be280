import { describe, expect, onTestFinished, test } from 'vitest';
import { httpError, inTurns, verdict } from '../../examples/model/replies.js';
import { ADD, calculator, CHECK, testsOf } from '../support/calculator.js';
import { latch, NEVER, startLine } from '../support/holds.js';
import { until, useStack } from '../support/stack.js';

const stack = useStack();

const write = (path: string, content: string) => ({ name: 'write', input: { path, content } });
const WORK = [
  write('calc.js', `${ADD}exports.negate = (a) => -a;\n`),
  write(
    'test/negate.test.js',
    testsOf(
      `test('negates', () => assert.equal(calc.negate(2), -2));`,
      `if (process.env.WORD === 'more') test('more', () => {});`,
    ),
  ),
];
const CALLS_CHECK = [WORK, [{ name: 'check', input: {} }]];
/** The base's run, and the three of the writer's `check`, come before the gate's first. */
const GATES_FIRST_RUN = 5;

/** A loop whose gate waits at its first run, until the test tells it `ok`, `fail` or `more`. */
async function loopWith(reviewer, { turns = CALLS_CHECK, more = [] as object[], maxRounds = 1 } = {}) {
  const line = await startLine((nth) => (nth === GATES_FIRST_RUN ? 'wait' : 'ok'));
  onTestFinished(() => line.close());
  const run = `${line.ask}; if [ $word = wait ]; then read word <&5; fi; [ $word != fail ] && WORD=$word ${CHECK.run}`;
  const repo = calculator({ checks: [{ ...CHECK, run, network: true }, ...more] }, ['It negates.']);
  const task = stack.script((request) => (request.role === 'writer' ? inTurns(request, turns) : reviewer(request)));
  const loop = await stack.start({ repo, task, maxRounds, shipIt: 'off' });
  const atGate = () => until(() => line.sockets[GATES_FIRST_RUN - 1]);
  const tellGate = async (word: string) => void (await atGate()).write(`${word}\n`);
  return { loop, line, atGate, tellGate, reviews: () => stack.reviews(task) };
}

const answerStored = (id: string) =>
  until(async () => (await stack.sql(`SELECT FROM turns WHERE loop_id = $1 AND part = 'answer'`, [id])).length);

describe.sequential("where the writer's check has passed on the draft", () => {
  test('the reviewer reads while the gate runs, is paid once, and the tests that show the change run once', async () => {
    const { loop, line, tellGate, reviews } = await loopWith(verdict);
    await answerStored(loop.id);
    expect(await loop.status()).toMatchObject({ status: 'running', rounds: [{ passed: false }] });
    await tellGate('ok');
    expect(await loop.wait()).toMatchObject({ status: 'approved', rounds: [{ shownBy: ['negates'] }] });
    expect(reviews()).toHaveLength(1);
    expect(reviews()[0].prompt).toMatch(/tests: 2 passed[^]*show the change[^]*negates/);
    expect(line.sockets).toHaveLength(6);
  });

  test('a review that outlasts the gate is shown as the step, and its findings count', async () => {
    const held = latch();
    const { loop, tellGate, reviews } = await loopWith(async (request) => {
      await held.opened;
      return request.role === 'reviewer' ? verdict(request, { 1: ['FAIL', 'Zero becomes -0.'] }) : httpError(400);
    });
    await until(() => reviews().length);
    await tellGate('ok');
    expect(await stack.when(loop.id, ({ step }) => step?.name === 'review')).toMatchObject({ waitingFor: null });
    held.open();
    expect(await loop.wait()).toMatchObject({ status: 'escalated', rounds: [{ passed: false }] });
    expect(reviews()).toHaveLength(1);
  });

  test('a worker that dies has the gate run again, and the answer is not paid for twice', async () => {
    const { loop, line, atGate, reviews } = await loopWith(verdict);
    await Promise.all([answerStored(loop.id), atGate()]);
    await stack.killWorker();
    await stack.startWorker();
    expect(await loop.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
    expect(line.sockets.length).toBeGreaterThan(GATES_FIRST_RUN + 1);
    expect(reviews()).toHaveLength(1);
  });

  test('a gate that fails stops the reviewer, and nothing is approved', async () => {
    const { loop, tellGate, reviews } = await loopWith((request) =>
      request.role === 'reviewer' ? NEVER : httpError(400),
    );
    await until(() => reviews().length);
    await tellGate('fail');
    expect(await loop.wait()).toMatchObject({ status: 'escalated', rounds: [{ checks: [{ passed: false }] }] });
    await until(() => reviews()[0].signal.aborted);
  });

  test('an answer that was given on other facts than the gate finds does not count', async () => {
    const { loop, tellGate, reviews } = await loopWith((request) => {
      if (request.role !== 'reviewer') return httpError(400);
      return verdict(request, request.prompt.includes('tests: 3 passed') ? { 1: ['FAIL', 'A test is empty.'] } : {});
    });
    await answerStored(loop.id);
    await tellGate('more');
    expect((await loop.wait()).status).toBe('escalated');
    expect(reviews()).toHaveLength(2);
  });

  test('an answer that was given before an owner added a note does not count', async () => {
    const { loop, tellGate, reviews } = await loopWith(
      (request) => verdict(request, request.prompt.includes('Log each call') ? { 1: ['FAIL', 'No log.'] } : {}),
      { maxRounds: 2 },
    );
    await answerStored(loop.id);
    await loop.revise({ note: 'Log each call' });
    await tellGate('ok');
    const { status, rounds } = await loop.wait();
    expect([status, rounds[1].draft, reviews().length]).toEqual(['escalated', rounds[0].draft, 2]);
  });

  test('a review that is thrown away leaves no finding for a later round', async () => {
    const { loop, tellGate } = await loopWith((request) => verdict(request, { 1: ['FAIL', 'Zero becomes -0.'] }));
    await answerStored(loop.id);
    expect(await stack.sql(`SELECT FROM turns WHERE loop_id = $1 AND part = 'unfinished'`, [loop.id])).toEqual([]);
    await tellGate('fail');
    expect(JSON.stringify(await loop.wait())).not.toContain('Zero becomes');
  });

  test('a reviewer that fails meanwhile is asked again after the gate', async () => {
    let asked = 0;
    const { loop, tellGate, reviews } = await loopWith((request) =>
      ++asked === 1 ? httpError(529) : verdict(request),
    );
    await until(() => reviews().length);
    await tellGate('ok');
    expect((await loop.wait()).status).toBe('approved');
  });

  test('a cancel stops both', async () => {
    const { loop, atGate, reviews } = await loopWith(() => NEVER);
    const [socket] = await Promise.all([atGate(), until(() => reviews().length)]);
    await loop.cancel();
    await until(() => reviews()[0].signal.aborted && socket.readableEnded);
    expect((await loop.wait()).status).toBe('cancelled');
  });
});

test.for([
  ['the writer has edited since', { turns: [...CALLS_CHECK, [write('notes.txt', 'More.\n')]] }],
  ['a check is hidden', { more: [{ name: 'secret', run: 'true', hidden: true }] }],
] as const)('no reviewer is paid before the gate where %s', async ([, options]) => {
  const { loop, tellGate, reviews } = await loopWith(() => httpError(400), options as never);
  await tellGate('fail');
  expect((await loop.wait()).status).toBe('escalated');
  expect(reviews()).toEqual([]);
});
