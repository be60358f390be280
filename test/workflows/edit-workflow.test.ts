import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ANSWER_CHECK, answerRepository, OWNER, rubric, SOLVE, writerOf } from '../support/files.js';
import { unique, until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

/** A loop that an edit has paused, and that edit's workflow. */
async function paused() {
  const repo = answerRepository();
  const loop = await stack.start({ repo, writer: writerOf(SOLVE), shipIt: 'required' });
  await loop.wait();
  const file = join(repo, 'rubrics/default.md');
  writeFileSync(file, rubric({ checks: [ANSWER_CHECK, { name: 'more', run: 'true' }] }));
  const bar = stack.countersign.rubric(file);
  const { proposal, version } = (await bar.propose()).pending!;
  const { actions } = await stack.when(loop.id, ({ reason }) => reason === 'rubric');
  expect(actions.map(({ name }) => name)).toEqual(['decide-edit', 'ship', 'cancel']);
  expect(actions[0].command).toBe(`countersign rubric diff ${file}`);
  const workflow = stack.temporal.workflow.getHandle(`rubric-edit:${proposal}`);
  await until(() => workflow.describe().catch(() => null));
  const goesOn = () =>
    stack.when(loop.id, ({ reason, rounds }) => reason === 'ship' && rounds[0].rubricVersion === version);
  return { loop, bar, version, workflow, goesOn };
}

test.concurrent("a signal to an edit's workflow counts only with the ticket of one of its loops", async () => {
  const { loop, bar, version, workflow, goesOn } = await paused();
  const other = await stack.start({ repo: answerRepository(), writer: writerOf(SOLVE), shipIt: 'required' });
  for (const ticket of [undefined, (await other.status()).ticket, (await loop.status()).ticket])
    await workflow.signal('approveRubric', { by: OWNER, version, ticket });

  expect(await workflow.result()).toBe('approved');
  expect((await bar.status()).acts.map(({ accepted }) => accepted)).toEqual([false, false, true]);
  await goesOn();
});

test.concurrent.for(['terminate', 'cancel'] as const)(
  "to %s an edit's workflow neither decides it, nor strands its loops",
  async (stop) => {
    const { loop, bar, workflow, goesOn } = await paused();
    const { runId } = await workflow.describe();
    await workflow[stop]();
    await until(async () => (await workflow.describe()).runId !== runId);
    expect((await loop.status()).reason).toBe('rubric');
    expect(await bar.approve({ as: OWNER })).toMatchObject({ accepted: true });
    await goesOn();
  },
);

test.concurrent('an edit is decided although the task queue that it began on has lost its workers', async () => {
  const { bar, workflow, goesOn } = await paused();
  const elsewhere = { workflowId: workflow.workflowId, taskQueue: unique('deserted') };
  await stack.temporal.workflow.start('rubricEdit', { ...elsewhere, workflowIdConflictPolicy: 'TERMINATE_EXISTING' });
  expect(await bar.approve({ as: OWNER })).toMatchObject({ accepted: true });
  await goesOn();
});
