import { execFileSync } from 'node:child_process';
import { constants } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inTurns, run } from '../../examples/model/replies.js';
import { answerRepository, folder } from '../support/files.js';
import { latch } from '../support/holds.js';
import { until, useStack } from '../support/stack.js';

const stack = useStack();

const write = (content: string) => [{ name: 'write', input: { path: 'answer.txt', content } }];

/** Each run of the check waits to be told `ok` or `fail`. The writer's reply to its passing `check` waits for `goOn`. */
async function afterPassingCheck(laterTurns: object[][] = [], maxRounds = 1) {
  const pipe = join(folder(), 'pipe');
  execFileSync('mkfifo', [pipe]);
  const check = { name: 'test', run: `read word < ${pipe}; echo "It was told $word"; [ $word = ok ]` };
  const repo = answerRepository({ checks: [check], mount: [pipe] });
  const held = [latch(), latch()];
  const task = stack.script(async (request) => {
    if (request.turn === 2) await held[(request.round ?? 1) - 1].opened;
    return inTurns(request, [write('42\n'), [{ name: 'check', input: {} }], ...laterTurns] as never);
  });
  const loop = await stack.start({ repo, task, maxRounds, shipIt: 'off' });
  // It opens only while a run is reading.
  const reader = () => open(pipe, constants.O_WRONLY | constants.O_NONBLOCK).catch(() => null);
  const nextRun = () => until(reader) as Promise<FileHandle>;
  const tell = async (word: string) => {
    const waiting = await nextRun();
    await waiting.write(`${word}\n`);
    await waiting.close();
  };
  for (const calls of [1, 3]) {
    await tell('ok');
    await until(() => stack.calls(task).length >= calls);
  }
  return { loop, tell, nextRun, goOn: (round = 1) => held[round - 1].open(), calls: () => stack.calls(task) };
}

test.for([
  ['ok', 'approved'],
  ['fail', 'escalated'],
])("the gate's run begins during the writer's last turn, and counts when it says %s", async ([word, status]) => {
  const { loop, tell, goOn } = await afterPassingCheck();
  await tell(word);
  goOn();
  expect(await loop.wait()).toMatchObject({ status });
  const logs = await stack.sql(`SELECT text FROM logs WHERE loop_id = $1 AND round = 1 AND name = 'check:test'`, [
    loop.id,
  ]);
  expect(logs).toEqual([{ text: expect.stringContaining(`It was told ${word}`) }]);
});

test.for([
  ['edits', write('41\n')],
  ['runs a command', [run('true')]],
] as const)('that run counts for nothing where the writer then %s', async ([, turn]) => {
  const { loop, tell, goOn, calls } = await afterPassingCheck([[...turn]]);
  await tell('ok');
  goOn();
  await until(() => calls().length === 4);
  await stack.when(loop.id, ({ step }) => step?.name === 'gate');
  await tell('fail');
  expect(await loop.wait()).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed' }] });
});

test.for(['write', 'gate'])('a cancel in the step %s ends that run', async (name) => {
  const { loop, nextRun, goOn } = await afterPassingCheck();
  const waiting = await nextRun();
  if (name === 'gate') goOn();
  await stack.when(loop.id, ({ step }) => step?.name === name);
  await loop.cancel();
  await expect(waiting.write('x')).rejects.toThrow('EPIPE');
  await waiting.close();
  goOn();
});

test('a draft that has failed gets no second verdict from it, and it ends with the loop', async () => {
  const { loop, tell, nextRun, goOn, calls } = await afterPassingCheck([], 2);
  await tell('fail');
  goOn();
  await until(() => calls().length === 5);
  await tell('ok');
  await until(() => calls().length === 6);
  const waiting = await nextRun();
  goOn(2);
  expect(await loop.wait()).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed' }, { gate: 'failed' }] });
  await expect(waiting.write('x')).rejects.toThrow('EPIPE');
  await waiting.close();
});
