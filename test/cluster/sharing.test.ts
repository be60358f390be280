import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, folder, OWNER, SOLVE, writerOf } from '../support/files.js';
import { until, useStack } from '../support/stack.js';

const narrow = useStack({ COUNTERSIGN_MAX_AGENTS: '2', COUNTERSIGN_MAX_CHECKS: '1' });
const wide = useStack({ COUNTERSIGN_MAX_CHECKS: '4' });
const writer = writerOf(SOLVE);

const linesOf = (file: string) => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []);

/** A writer that answers only once it is released. */
function heldWriter(stack: typeof wide) {
  let release!: () => void;
  const held = new Promise<void>((resolve) => (release = resolve));
  const task = stack.script((request) => held.then(() => writeFiles(request, { 'answer.txt': '42\n' })));
  return { task, release };
}

describe.concurrent('one worker', () => {
  test('limits model calls and checks apart, so that neither holds up the other, an act or a status', async () => {
    const shippable = await narrow.run({ repo: answerRepository(), writer, shipIt: 'required' });
    const { task, release } = heldWriter(narrow);
    const repo = answerRepository();
    const writing = await Promise.all([1, 2, 3].map(() => narrow.start({ task, repo })));
    for (const { id } of writing)
      await until(async () => (await narrow.sql('SELECT 1 FROM verdicts WHERE loop_id = $1', [id])).length > 0);
    await until(() => narrow.calls(task).length >= 2);

    // Every place for a model call is taken.
    const green = answerRepository({}, [], { 'answer.txt': '42\n' });
    expect((await narrow.run({ repo: green, writer, ifFailing: true })).status).toBe('unchanged');
    const handle = narrow.countersign.get(shippable.id);
    await handle.ship({ as: OWNER });
    expect((await handle.wait()).status).toBe('approved');
    expect(await narrow.temporal.workflow.getHandle(writing[0].id).query('status')).toMatchObject({
      status: 'running',
    });
    expect(narrow.calls(task)).toHaveLength(2);

    // Now the one place for a check is taken too, and the writers go on.
    const marks = folder();
    const run = `echo in >> ${marks}/log; until [ -e ${marks}/go ]; do sleep 0.1; done; echo out >> ${marks}/log`;
    const slow = { checks: [{ name: 'slow', run, timeout: '1m' }] };
    const checking = await Promise.all(
      [1, 2].map(() => narrow.start({ repo: answerRepository(slow), writer, ifFailing: true, sandbox: 'off' })),
    );
    await until(() => linesOf(join(marks, 'log')).length > 0);
    release();
    await until(() => narrow.calls(task).filter(({ turn }) => turn === 1).length === 3);
    writeFileSync(join(marks, 'go'), '');
    const loops = await Promise.all([...writing, ...checking].map((loop) => loop.wait()));
    expect(loops.map(({ status }) => status)).toEqual(['approved', 'approved', 'approved', 'unchanged', 'unchanged']);
    expect(linesOf(join(marks, 'log'))).toEqual(['in', 'out', 'in', 'out']);
  });

  test('runs `setup` and the base checks once for all loops on a base, and keeps at most four workspaces of theirs', async () => {
    const tally = join(folder(), 'tally');
    const check = { ...ANSWER_CHECK, run: `echo "check $(cat answer.txt)" >> ${tally}; ${ANSWER_CHECK.run}` };
    const repo = answerRepository({ setup: `echo setup >> ${tally}`, checks: [check] });
    const { task, release } = heldWriter(wide);
    const handles = await Promise.all([1, 2, 3, 4, 5, 6].map(() => wide.start({ task, repo, sandbox: 'off' })));
    await until(() => wide.calls(task).length === 6);
    const workspaces = () =>
      readdirSync(join(wide.home, 'workspaces')).flatMap((own) => readdirSync(join(wide.home, 'workspaces', own)));
    expect(workspaces().length).toBeGreaterThanOrEqual(6);
    for (const { prompt } of wide.calls(task)) expect(prompt).toContain('the answer is 0');

    release();
    for (const handle of handles) expect((await handle.wait()).status).toBe('approved');
    expect(linesOf(tally)).toEqual(['setup', 'check 0', ...handles.map(() => 'check 42')]);
    await until(() => workspaces().length <= 4);
  });
});
