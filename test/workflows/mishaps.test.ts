import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { packagePath } from '../../lib/common/package.js';
import { ANSWER_CHECK, answerRepository, commit, folder, git, SOLVE, writerOf } from '../support/files.js';
import { latch, NEVER, startLine } from '../support/holds.js';
import { need } from '../support/needs.js';
import { until, useStack } from '../support/stack.js';

const stack = useStack();
const draining = useStack();
const ANSWER = { 'answer.txt': '42\n' };

describe.concurrent('a loop', () => {
  test('leaves alone a branch that somebody else made, and delivers once it is out of the way', async () => {
    const repo = answerRepository();
    const handle = await stack.start({ repo, writer: writerOf(SOLVE), shipIt: 'required' });
    await handle.wait();
    const [branch, theirs] = [`countersign/${handle.id}`, commit(repo, { 'theirs.txt': 'Mine.\n' })];
    git(repo, 'branch', branch);
    await handle.ship();
    expect(await handle.wait()).toMatchObject({ reason: 'error', detail: expect.stringContaining('Somebody else') });
    expect(git(repo, 'rev-parse', branch)).toBe(theirs);

    git(repo, 'branch', '-m', branch, 'theirs');
    await handle.retry();
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', commit: git(repo, 'rev-parse', branch) });
  });

  test('keeps its draft while the repository has gone, and delivers when it is back', async () => {
    const [repo, rubric] = [answerRepository(), join(answerRepository(), 'rubrics/default.md')];
    const handle = await stack.start({ repo, rubric, writer: writerOf(SOLVE), shipIt: 'required' });
    await handle.wait();
    renameSync(repo, `${repo}-moved`);
    await handle.ship();
    expect(await handle.wait()).toMatchObject({ reason: 'error', detail: expect.stringContaining('Put it back') });
    expect(await handle.diff()).toContain('+42');

    renameSync(`${repo}-moved`, repo);
    await handle.retry();
    expect((await handle.wait()).status).toBe('approved');
  });

  test('that is terminated in Temporal shows so in the list, and its writer is stopped', async () => {
    const line = await startLine(() => 'hold');
    const { id } = await stack.start({ repo: answerRepository(), writer: `command:${line.ask}; sleep 600` });
    await until(() => line.sockets.length === 1);
    await stack.temporal.workflow.getHandle(id).terminate();
    await stack.when(id, ({ open }) => !open);
    expect((await stack.cli(['list', '--json'])).json).toContainEqual(
      expect.objectContaining({ id, status: 'cancelled', reason: 'terminated' }),
    );
    await until(() => line.sockets[0].closed);
    line.close();
  });

  test('inherits no verdict from one that was killed after a pass in the same repository', async () => {
    const repo = answerRepository({ evidence: { run: 'echo $RANDOM > "$COUNTERSIGN_EVIDENCE/seen.txt"' } }, [
      'It is right.',
    ]);
    const passing = stack.script((request) => verdict(request));
    const first = await stack.run({ task: passing, repo, writer: writerOf(SOLVE), shipIt: 'required' });
    expect(first).toMatchObject({ reason: 'ship', rounds: [{ passed: true }] });
    await stack.temporal.workflow.getHandle(first.id).terminate();

    const failing = stack.script((request) => verdict(request, { 1: ['FAIL', 'No.'] }));
    const [same, wrong] = await Promise.all(
      [SOLVE, 'touch other.txt'].map((shell) =>
        stack.run({ task: failing, repo, writer: writerOf(shell), maxRounds: 1 }),
      ),
    );
    expect(same).toMatchObject({ status: 'escalated', rounds: [{ draft: first.rounds[0].draft, passed: false }] });
    expect(wrong).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed', items: [], evidence: [] }] });
  });

  test('at SIGTERM has a short step finished, and a long one handed to the next worker', async () => {
    const signalled = latch();
    const short = draining.script((request) => signalled.opened.then(() => writeFiles(request, ANSWER)));
    const long = draining.script((request) =>
      draining.calls(long).length === 2 ? NEVER : writeFiles(request, ANSWER),
    );
    const handles = await Promise.all([short, long].map((task) => draining.start({ task, repo: answerRepository() })));
    await until(() => draining.calls(short).length === 1 && draining.calls(long).length === 2);
    const stopped = draining.killWorker('SIGTERM');
    signalled.open();
    await stopped;
    expect(draining.worker!.exitCode).toBe(0);
    expect(await draining.sql('SELECT loop_id FROM writes')).toEqual([{ loop_id: handles[0].id }]);

    await draining.startWorker();
    for (const handle of handles) expect(await handle.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
    expect([short, long].map((task) => draining.calls(task).map(({ turn }) => turn))).toEqual([
      [0, 1],
      [0, 1, 1],
    ]);
  });
});

test('a full disk, in a write or in a check, is a wait that costs no draft and no round', async ({
  onTestFinished,
}) => {
  need('bubblewrap');
  await stack.killWorker('SIGTERM');
  const home = folder();
  const small = ['--dev-bind', '/', '/', '--size', String(32 << 20), '--tmpfs', home, '--die-with-parent'];
  const worker = spawn('bwrap', [...small, process.execPath, packagePath('dist/workers/main.js')], {
    env: { ...stack.env, COUNTERSIGN_HOME: home },
    stdio: 'ignore',
  });
  const exited = once(worker, 'exit');
  onTestFinished(async () => {
    worker.kill('SIGKILL');
    await exited;
  });

  const line = await startLine((nth) => (nth === 1 ? 'fill' : 'free'));
  const filler = join(home, 'filler');
  const writer = writerOf(
    'echo 41 > answer.txt',
    `${line.ask}; [ $word = fill ] && { : > answer.txt; cat /dev/zero > ${filler}; }; ${SOLVE}; true`,
  );
  // Like most programs, it clears up after itself, so that there is room again by the time it has failed.
  const greedy = `if grep -qx 42 answer.txt && mkdir ${join(folder(), 'once')}; then cat /dev/zero > big || { rm big; false; }; fi`;
  const repo = answerRepository({ checks: [ANSWER_CHECK, { name: 'greedy', run: greedy }] });
  const handle = await stack.start({ repo, writer, sandbox: 'off', maxRounds: 2 });
  expect(await handle.wait()).toMatchObject({ reason: 'error', detail: expect.stringContaining('disk is full') });
  expect(await handle.diff({ round: 1 })).toContain('+41');

  // The small disk exists only as the worker sees it.
  const [inside] = (await stack.temporal.workflow.getHandle(handle.id).fetchHistory()).events!.flatMap(
    (event) => event.activityTaskStartedEventAttributes?.identity?.split('@')[0] ?? [],
  );
  rmSync(`/proc/${inside}/root${filler}`);
  await handle.retry();
  expect(await handle.wait()).toMatchObject({ reason: 'error', detail: expect.stringContaining('A command said') });
  await handle.retry();
  expect(await handle.wait()).toMatchObject({ status: 'approved', resultRound: 2 });
  line.close();
});
