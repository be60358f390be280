import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { answerRepository, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { latch } from '../support/holds.js';
import { until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

test('a review that finishes while a ship is being verified counts, so the draft is approved', async () => {
  const review = latch();
  const task = stack.script(async (request) => review.opened.then(() => verdict(request)));
  const repo = answerRepository({}, ['It is right.']);
  const handle = await stack.start({ task, repo, writer: writerOf(SOLVE) });
  await stack.when(handle.id, ({ step }) => step?.name === 'review');
  const { rounds, ticket } = await handle.status();

  // Verifying an act begins with a lock on the rubric, which a review does not need.
  const blocker = new pg.Client(stack.env.COUNTERSIGN_DATABASE_URL);
  await blocker.connect();
  onTestFinished(() => blocker.end());
  await blocker.query('BEGIN; SELECT FROM rubrics FOR NO KEY UPDATE');
  const workflow = stack.temporal.workflow.getHandle(handle.id);
  const pending = async () => (await workflow.describe()).raw.pendingActivities!.map((one) => one.activityType!.name);
  await workflow.signal('shipIt', { by: OWNER, ticket, draft: rounds[0].draft });
  await until(async () => (await pending()).includes('takeActs'));
  review.open();
  await until(async () => !(await pending()).includes('review'));
  await blocker.query('COMMIT');

  const loop = await handle.wait();
  expect(loop).toMatchObject({ status: 'approved', acts: [{ kind: 'ship', accepted: true }] });
  expect(git(repo, 'log', '-1', '--format=%B', loop.branch!)).toContain('Countersign-Status: approved');
  await workflow.result();
  expect(await workflow.query('status')).toMatchObject({ status: 'approved', rounds: [{ passed: true }] });
});
