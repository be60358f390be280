import { expect, test } from 'vitest';
import { writeFiles } from '../../examples/model/replies.js';
import { answerRepository } from '../support/files.js';
import { latch, NEVER } from '../support/holds.js';
import { until, useStack } from '../support/stack.js';

// Temporal would notice a dead worker only after 50 minutes.
const stack = useStack({ COUNTERSIGN_HEARTBEAT: '10m' });
const ANSWER = { 'answer.txt': '42\n' };

test('the next worker on the same disk takes up the step of a dead one at once', async () => {
  const task = stack.script((request) => (stack.calls(task).length === 1 ? NEVER : writeFiles(request, ANSWER)));
  const handle = await stack.start({ task, repo: answerRepository() });
  await until(() => stack.calls(task).length === 1);
  await stack.killWorker();
  await stack.startWorker();

  expect(await handle.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
  expect(stack.calls(task).map(({ turn }) => turn)).toEqual([0, 0, 1]);
});

test('a second worker on the same disk leaves the steps of a living one alone', async () => {
  const reply = latch();
  const task = stack.script(async (request) => (await reply.opened, writeFiles(request, ANSWER)));
  const handle = await stack.start({ task, repo: answerRepository() });
  await until(() => stack.calls(task).length === 1);
  await stack.startWorker();
  const { raw } = await stack.temporal.workflow.getHandle(handle.id).describe();
  expect(raw.pendingActivities).toMatchObject([{ attempt: 1 }]);

  reply.open();
  expect((await handle.wait()).status).toBe('approved');
  expect(stack.calls(task).map(({ turn }) => turn)).toEqual([0, 1]);
});
