import { execFileSync } from 'node:child_process';
import { chmodSync, closeSync, constants, existsSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Loop } from '../../client/index.js';
import { ANSWER_CHECK, answerRepository, folder, git, SOLVE, writerOf } from '../support/files.js';
import { until, useStack } from '../support/stack.js';

const stack = useStack({ COUNTERSIGN_MAX_CHECKS: '1', COUNTERSIGN_HEARTBEAT: '1s' });
const writer = writerOf(SOLVE);
const waitsFor = (what: string) => (loop: Loop) => loop.waitingFor?.what === what;

/** A shell line that lasts until `release` is called. */
function hold() {
  const dir = folder();
  return {
    shell: `touch ${dir}/reached; until [ -e ${dir}/released ]; do sleep 0.1; done`,
    reached: () => until(() => existsSync(join(dir, 'reached'))),
    release: () => writeFileSync(join(dir, 'released'), ''),
  };
}

test('a fetch that hangs holds no slot, says so, and ends at a cancel', async () => {
  const repo = answerRepository({}, [], { 'other.txt': 'other' });
  const blob = git(repo, 'rev-parse', 'HEAD:other.txt');
  const object = join(repo, '.git/objects', blob.slice(0, 2), blob.slice(2));
  rmSync(object);
  execFileSync('mkfifo', [object]);
  const stuck = await Promise.all([1, 2].map(() => stack.start({ repo, writer })));
  for (const { id } of stuck) await stack.when(id, waitsFor('git'));
  expect((await stack.cli(['status', stuck[0].id])).stdout).toMatch(/waiting for git \(\d+s\)/);
  expect((await stack.run({ repo: answerRepository(), writer })).status).toBe('approved');

  for (const handle of stuck) expect((await handle.cancel()).status).toBe('cancelled');
  // Only a FIFO with no reader refuses this.
  expect(() => closeSync(openSync(object, constants.O_WRONLY | constants.O_NONBLOCK))).toThrow('ENXIO');
});

test('a long setup holds no slot, and nor does the wait for a base that another loop checks', async () => {
  const setup = hold();
  const repo = answerRepository({ setup: setup.shell });
  const first = await stack.start({ repo, writer, sandbox: 'off' });
  await stack.when(first.id, waitsFor('setup'));
  const second = await stack.start({ repo, writer, sandbox: 'off' });
  await stack.when(second.id, waitsFor('base'));
  expect((await stack.run({ repo: answerRepository(), writer })).status).toBe('approved');
  setup.release();
  for (const handle of [first, second])
    expect(await handle.wait()).toMatchObject({ status: 'approved', waitingFor: null });
});

test('a loop says that it waits for a slot', async () => {
  const check = hold();
  const repo = answerRepository({ checks: [ANSWER_CHECK, { name: 'slow', run: check.shell }] });
  const slow = await stack.start({ repo, writer, sandbox: 'off' });
  await check.reached();
  const next = await stack.start({ repo: answerRepository(), writer });
  expect((await stack.cli(['status', next.id])).stdout).toMatch(
    /waiting for a (worker with a )?free (check )?slot \(\d+s\)/,
  );
  check.release();
  for (const handle of [slow, next]) expect((await handle.wait()).status).toBe('approved');

  const { events } = await stack.temporal.workflow.getHandle(slow.id).fetchHistory();
  const write = events!
    .map((event) => event.activityTaskScheduledEventAttributes)
    .find((one) => one?.activityType?.name === 'write');
  expect(Number(write!.heartbeatTimeout!.seconds)).toBe(5);
});

test.concurrent.for([
  ['succeeds', 0, 'approved'],
  ['fails', 1, 'cancelled'],
] as const)('a cancel during a push that then %s is told the truth', async ([, exitCode, status]) => {
  const push = hold();
  const repo = answerRepository();
  const hook = join(repo, '.git/hooks/pre-receive');
  writeFileSync(hook, `#!/bin/sh\n${push.shell}; exit ${exitCode}\n`);
  chmodSync(hook, 0o755);
  const handle = await stack.start({ repo: `file://${repo}`, writer });
  await push.reached();
  await expect(handle.cancel()).rejects.toThrow(
    /too late to cancel.*ends as approved.*If git fails, the loop is cancelled/,
  );
  push.release();
  expect((await stack.when(handle.id, ({ open }) => !open)).status).toBe(status);
});

test('a ledger with no room for a step is a wait that names it', async () => {
  // The error that Postgres gives on a full disk.
  await stack.sql(`
    CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
    CREATE TRIGGER no_room BEFORE INSERT ON verdicts FOR EACH ROW EXECUTE FUNCTION no_room()`);
  const handle = await stack.start({ repo: answerRepository(), writer });
  expect(await handle.wait()).toMatchObject({
    reason: 'error',
    detail: expect.stringContaining("The ledger's disk is full"),
  });
  await stack.sql('DROP TRIGGER no_room ON verdicts');
  await handle.retry();
  expect((await handle.wait()).status).toBe('approved');
});

test('an id that only Temporal remembers is refused', async () => {
  const other = await stack.temporal.workflow.start('reviewLoop', {
    workflowId: `old-${Date.now()}`,
    taskQueue: 'gone',
  });
  await other.terminate();
  const starting = stack.start({ id: other.workflowId, repo: answerRepository(), writer });
  await expect(starting).rejects.toThrow(/the ledger does not know.*Choose another id/);
});
