import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../lib/common/package.js';
import { answerRepository, SOLVE, writerOf } from '../support/files.js';
import { until, useStack } from '../support/stack.js';

import '../support/runtime.js';

const stack = useStack();
const posted: any[] = [];
const webhook = createServer((request, response) => {
  void json(request).then((body) => response.end(void posted.push(body)));
});
beforeAll(() => once(webhook.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void webhook.close());

const notify = () => `http://127.0.0.1:${(webhook.address() as AddressInfo).port}/`;
const toldOfBug = (id: string) => until(() => posted.find(({ loop }) => loop.id === id && loop.reason === 'broken'));

/** A loop that waits for ship, and whose acts meet an exception each time that one is recorded. */
async function withFailingActs(more = {}) {
  const options = { repo: answerRepository(), writer: writerOf(SOLVE), notify: notify() };
  const handle = await stack.start({ ...options, shipIt: 'required', ...more });
  await handle.wait();
  const name = `bug_${handle.id.replaceAll('-', '_')}`;
  await stack.sql(`ALTER TABLE acts ADD CONSTRAINT ${name} CHECK (loop_id <> '${handle.id}' OR arrival IS NULL)`);
  const shipped = handle.ship();
  const loop = await stack.when(handle.id, ({ reason }) => reason === 'broken');
  return { handle, loop, shipped, mend: () => stack.sql(`ALTER TABLE acts DROP CONSTRAINT ${name}`) };
}

test.concurrent('a loop whose bookkeeping keeps failing says so, and goes on once that is mended', async () => {
  const { handle, loop, shipped, mend } = await withFailingActs();
  expect(loop).toMatchObject({ status: 'waiting', detail: expect.stringMatching(/takeActs keeps failing.*bug_/) });
  await toldOfBug(handle.id);
  await mend();
  await shipped;
  expect((await stack.when(handle.id, ({ open }) => !open)).status).toBe('approved');
});

test.concurrent('cancel ends such a loop, and its draft stays', async () => {
  const { handle, shipped } = await withFailingActs();
  expect(await handle.cancel()).toMatchObject({ status: 'cancelled', open: false });
  expect((await stack.temporal.workflow.getHandle(handle.id).describe()).status.name).toBe('TERMINATED');
  expect(await handle.diff()).toContain('+42');
  await shipped;
});

test.concurrent('an escalated loop keeps its best round meanwhile, and refuses further acts at once', async () => {
  const checks = ['a', 'b'].map((name) => ({ name, run: `test -f ${name}` }));
  const worsening = { repo: answerRepository({ checks }), writer: writerOf('touch a', 'mv a c'), maxRounds: 2 };
  const { handle, loop, shipped, mend } = await withFailingActs(worsening);
  expect(loop).toMatchObject({ status: 'escalated', resultRound: 1, roundToShip: 1 });
  expect(await handle.retry()).toMatchObject({ accepted: false, reason: expect.stringContaining('a bug') });
  await mend();
  await shipped;
  expect(await stack.when(handle.id, ({ open }) => !open)).toMatchObject({ status: 'overridden', resultRound: 1 });
});

test.concurrent('a bug that is met when a wait runs out is noticed, although nobody has acted', async () => {
  const id = 'runs-out';
  await stack.sql(`ALTER TABLE loops ADD CONSTRAINT bug_at_end CHECK (id <> '${id}' OR status <> 'escalated')`);
  const options = { repo: answerRepository(), writer: writerOf(SOLVE), notify: notify() };
  await stack.start({ ...options, id, shipIt: 'required', waitFor: '1s' });
  expect((await toldOfBug(id)).loop.status).toBe('waiting');
  await stack.sql('ALTER TABLE loops DROP CONSTRAINT bug_at_end');
  expect(await stack.when(id, ({ open }) => !open)).toMatchObject({ status: 'escalated', reason: 'timeout' });
});

test('a loop that this build cannot replay says so, and cancel ends it', async () => {
  await stack.killWorker();
  const { id } = await stack.start({ repo: answerRepository(), writer: writerOf(SOLVE), notify: notify() });
  const bundle = readFileSync(packagePath('dist/workflow-bundle.js'), 'utf8');
  const connection = await NativeConnection.connect({ address: stack.env.COUNTERSIGN_TEMPORAL_ADDRESS });
  onTestFinished(() => connection.close());
  const otherBuild = await Worker.create({
    connection,
    taskQueue: stack.env.COUNTERSIGN_TASK_QUEUE!,
    workflowBundle: { code: bundle.replace('.openLoop(', '.fireSchedule(') },
  });
  const workflow = stack.temporal.workflow.getHandle(id);
  await otherBuild.runUntil(until(async () => (await workflow.describe()).raw.pendingActivities?.length));
  await stack.startWorker();

  const waited = await stack.cli(['wait', id]);
  expect(waited).toMatchObject({ code: 3, stdout: expect.stringMatching(/waiting \(broken\)[^]*Nondeterminism/) });
  expect(waited.stdout).toContain(`countersign cancel ${id}`);
  await toldOfBug(id);
  expect(await stack.cli(['cancel', id])).toMatchObject({ code: 0 });
  expect((await workflow.describe()).status.name).toBe('TERMINATED');
});
