import { describe, expect, test } from 'vitest';
import { ANSWER_CHECK, answerRepository, SOLVE, writerOf } from '../support/files.js';
import { startLine } from '../support/holds.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

/** A repository whose check, on a right draft, fails its first few times. */
async function flaky(failures: number, more: object = {}) {
  const line = await startLine((nth) => (nth <= failures ? 'fail' : 'pass'));
  const run = `${ANSWER_CHECK.run}; ${line.ask}; [ $word = pass ]`;
  return { line, repo: answerRepository({ checks: [{ name: 'test', run, network: true, ...more }] }) };
}

describe.concurrent('a gate that failed by chance', () => {
  test.for([
    { reason: 'cap', maxRounds: 1 },
    { reason: 'stalled', maxRounds: 3 },
  ])('is run again by retry in a loop that escalated as $reason, using no round', async ({ reason, maxRounds }) => {
    const { line, repo } = await flaky(2);
    const handle = await stack.start({ repo, writer: writerOf(SOLVE), maxRounds });
    const escalated = await handle.wait();
    expect(escalated.reason).toBe(reason);
    expect((await stack.cli(['status', handle.id])).stdout).toContain(`countersign retry ${handle.id}`);

    expect(await handle.retry()).toMatchObject({ accepted: true, target: escalated.rounds[0].draft });
    expect((await handle.wait()).reason).toBe(reason);
    await handle.retry();
    expect(await handle.wait()).toMatchObject({ status: 'approved', round: escalated.round, split: [] });
    expect(line.sockets).toHaveLength(3);
    expect((await stack.cli(['report', handle.id])).stdout).toContain('judged more than once');
    line.close();
  });

  test('is run again while the next writer is at work, which then stops', async () => {
    const { line, repo } = await flaky(1);
    const handle = await stack.start({ repo, writer: writerOf(SOLVE, 'sleep 600') });
    await stack.when(handle.id, ({ step }) => step?.name === 'write' && step.round === 2);
    expect((await handle.retry()).accepted).toBe(true);
    expect(await handle.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
    line.close();
  });

  test('passes by itself under retries, and is reported as flaky', async () => {
    const { line, repo } = await flaky(2, { retries: 2 });
    const loop = await stack.run({ repo, writer: writerOf(SOLVE) });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ checks: [{ passed: true, flaky: true }] }] });
    expect(loop.notCovered).toContainEqual(expect.stringContaining('test is flaky'));
    line.close();
  });

  test('still fails once its retries are used', async () => {
    const { line, repo } = await flaky(2, { retries: 1 });
    expect((await stack.run({ repo, writer: writerOf(SOLVE), maxRounds: 1 })).reason).toBe('cap');
    expect(line.sockets).toHaveLength(2);
    line.close();
  });

  test('is the only gate that retry runs again', async () => {
    const handle = await stack.start({ repo: answerRepository(), writer: writerOf(SOLVE), shipIt: 'required' });
    await handle.wait();
    expect(await handle.retry()).toMatchObject({
      accepted: false,
      reason: expect.stringContaining('countersign ship'),
    });
  });
});
