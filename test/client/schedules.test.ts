import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test } from 'vitest';
import { Connection } from '../../client/connection.js';
import type { StartOptions } from '../../client/index.js';
import { addSchedule, type Firing, listSchedules } from '../../client/schedules.js';
import { writeFiles as modelWrites } from '../../examples/model/replies.js';
import {
  ANSWER_CHECK,
  answerRepository,
  commit,
  git,
  OWNER,
  rubric,
  SOLVE,
  writeFiles,
  writerOf,
} from '../support/files.js';
import { unique, until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const writer = writerOf(SOLVE);
/** Only a trigger fires it. */
const LEAP_DAY = '0 0 29 2 *';

let opened: Connection | undefined;
const connection = () => (opened ??= new Connection({ env: stack.env }));
afterAll(() => opened?.close());

async function add(options: Partial<StartOptions>) {
  return (await addSchedule(connection(), unique('nightly'), LEAP_DAY, { task: 'Make the answer 42', ...options }))
    .name;
}

async function fire(name: string): Promise<Firing> {
  const last = async () => (await listSchedules(connection())).find((one) => one.name === name)!.last;
  const before = await last();
  // Firings are named by their second.
  if (before) await sleep(1000);
  await stack.temporal.schedule.getHandle(name).trigger();
  return until(async () => {
    const now = await last();
    return now && now.at !== before?.at && now.outcome !== 'pending' && now;
  });
}

async function fireAndWait(name: string) {
  const { outcome, detail } = await fire(name);
  expect(outcome).toBe('started');
  return stack.countersign.get(detail!).wait();
}

describe.concurrent('a schedule', () => {
  test('is added, listed and removed from the command line', async () => {
    const name = unique('nightly');
    const args = [
      'schedule',
      'add',
      name,
      '--cron',
      'CRON_TZ=Asia/Tokyo 0 3 29 2 *',
      'Fix it',
      '--writer',
      writer,
      '--json',
    ];
    const repo = answerRepository();
    expect((await stack.cli(args, repo)).json).toMatchObject({
      name,
      ref: 'main',
      last: null,
      nextAt: expect.stringContaining('-02-28T18:00'),
    });
    expect(await stack.cli(args, repo)).toMatchObject({ code: 2, stderr: expect.stringContaining('already') });
    expect((await stack.cli(['schedule', 'list'])).stdout).toMatch(new RegExp(`^${name} .* main +Fix it$`, 'm'));

    expect((await stack.cli(['schedule', 'remove', name])).code).toBe(0);
    await expect(stack.temporal.schedule.getHandle(name).describe()).rejects.toThrow();
    expect((await stack.cli(['schedule', 'remove', name])).code).toBe(2);
  });

  test.for(['every night', '61 * * * *', '', '0 0 30 2 *'])(
    'with the cron "%s" is refused, and leaves nothing behind',
    async (cron) => {
      const name = unique('bad');
      const adding = addSchedule(connection(), name, cron, { task: 'Fix it', repo: answerRepository(), writer });
      await expect(adding).rejects.toMatchObject({ name: 'InputError', message: expect.stringContaining(`"${cron}"`) });
      expect(await stack.sql('SELECT 1 FROM schedules WHERE name = $1', [name])).toEqual([]);
      await expect(stack.temporal.schedule.getHandle(name).describe()).rejects.toThrow();
    },
  );

  test("takes its branch's current commit, whatever is checked out, and pays no writer while that passes", async () => {
    const repo = answerRepository({}, [], { 'answer.txt': '42\n' });
    const task = stack.script((request) => modelWrites(request, { 'answer.txt': '42\n' }));
    const name = await add({ task, repo, ifFailing: true });
    expect(await fireAndWait(name)).toMatchObject({ status: 'unchanged', costUsd: 0, branch: null });
    expect(stack.calls(task)).toEqual([]);

    const broken = commit(repo, { 'answer.txt': '7\n' });
    git(repo, 'switch', '-c', 'aside');
    commit(repo, { 'answer.txt': '42\n' });
    const loop = await fireAndWait(name);
    expect(loop.status).toBe('approved');
    expect(git(repo, 'rev-parse', `${loop.branch}^`)).toBe(broken);
  });

  test('judges by the approved rubric, and not by an edit that nobody has approved', async () => {
    const repo = answerRepository({ owners: [OWNER] });
    const name = await add({ repo, writer });
    const edit = (check: string) =>
      writeFiles(repo, {
        'rubrics/default.md': rubric({ owners: [OWNER], checks: [{ ...ANSWER_CHECK, name: check }] }),
      });
    const file = stack.countersign.rubric(join(repo, 'rubrics/default.md'));
    edit('approved');
    expect((await file.approve({ as: OWNER })).accepted).toBe(true);
    edit('unapproved');

    const { id, ...loop } = await fireAndWait(name);
    expect(loop).toMatchObject({ status: 'waiting', reason: 'rubric' });
    await file.reject({ as: OWNER });
    expect(await stack.countersign.get(id).wait()).toMatchObject({
      status: 'approved',
      rounds: [{ checks: [{ name: 'approved' }] }],
    });
  });

  test('skips while its last loop is running or waiting', async () => {
    let release!: () => void;
    const held = new Promise<void>((resolve) => (release = resolve));
    const task = stack.script((request) => held.then(() => modelWrites(request, { 'answer.txt': '42\n' })));
    const name = await add({ task, repo: answerRepository(), shipIt: 'required' });
    const first = stack.countersign.get((await fire(name)).detail!);
    expect(await fire(name)).toMatchObject({ outcome: 'skipped', detail: first.id });

    release();
    expect(await first.wait()).toMatchObject({ status: 'waiting', reason: 'ship' });
    expect(await fire(name)).toMatchObject({ outcome: 'skipped', detail: first.id });

    await first.cancel();
    expect((await fire(name)).outcome).toBe('started');
  });

  test('is not held up by an escalated loop', async () => {
    const name = await add({ repo: answerRepository(), writer: writerOf('echo 1 > answer.txt'), maxRounds: 1 });
    const escalated = await fireAndWait(name);
    expect(escalated).toMatchObject({ status: 'escalated', open: true });
    expect((await fireAndWait(name)).id).not.toBe(escalated.id);
  });

  test('says in its list, and to its webhook, why a firing started no loop', async ({ onTestFinished }) => {
    const bodies: unknown[] = [];
    const hook = createServer(
      (request, response) => void json(request).then((body) => (bodies.push(body), response.end())),
    );
    await once(hook.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void hook.close());
    const repo = answerRepository();
    const name = await add({ repo, writer, notify: `http://127.0.0.1:${(hook.address() as AddressInfo).port}` });
    git(repo, 'branch', '-m', 'main', 'trunk');
    expect((await fire(name)).outcome).toBe('failed');
    expect((await stack.cli(['schedule', 'list'])).stdout).toMatch(
      new RegExp(`${name} started no loop .*has no commit "main"`),
    );
    expect(await until(() => bodies[0])).toMatchObject({
      schedule: { name, problem: expect.stringContaining('no commit') },
    });
  });
});
