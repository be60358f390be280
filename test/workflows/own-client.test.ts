import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../lib/common/package.js';
import { answerRepository, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { unique, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const THIRD_TIME = writerOf('touch a', 'touch b', SOLVE);

const prepare = (options = {}) =>
  stack.countersign.prepare({ task: 'Make it 42', repo: answerRepository(), writer: THIRD_TIME, ...options });
const withWriter = (shell: string) =>
  answerRepository({}, [], { 'countersign.yaml': JSON.stringify({ writer: `command:${shell}` }) });

async function runExample(name: string, ...args: string[]) {
  const script = packagePath(`dist/examples/temporal/${name}.js`);
  const all = [script, stack.env.COUNTERSIGN_TEMPORAL_ADDRESS!, ...args];
  const { stdout } = await promisify(execFile)(process.execPath, all, { env: stack.env, cwd: '/' });
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

describe.concurrent('a prepared loop', () => {
  test('is started by a plain client, which ships it and reads its result', async () => {
    const repos = [withWriter(SOLVE), withWriter(SOLVE)];
    const results = await runExample('plain-client', OWNER, 'Make it 42', ...repos);
    for (const [i, repo] of repos.entries()) {
      const { branch } = results[i];
      expect(results[i]).toEqual({
        status: 'approved',
        reason: null,
        round: 1,
        branch,
        commit: git(repo, 'rev-parse', branch),
      });
      expect(git(repo, 'log', '-1', '--format=%B', branch)).toContain(`Shipped-by: ${OWNER}`);
    }
  });

  test("runs as the child of a user's own workflow", async () => {
    const name = unique('roll-out');
    const repos = [withWriter(SOLVE), withWriter('touch a'), withWriter(SOLVE)];
    expect(await runExample('run-parent', name, 'Make it 42', ...repos)).toMatchObject([
      { status: 'approved' },
      { status: 'escalated', reason: 'stalled', round: expect.any(Number), branch: null, commit: null },
    ]);
    const child = await stack.temporal.workflow.getHandle(`${name}-1`).describe();
    expect(child.parentExecution?.workflowId).toBe(name);
  });

  test('keeps to the fewer rounds that its starter gives', async () => {
    const loop = await prepare();
    const result = await stack.temporal.workflow.execute('reviewLoop', {
      ...loop,
      args: [{ maxRounds: 2, shipIt: 'off' }],
    });
    expect(result).toMatchObject({ status: 'escalated', reason: 'cap' });
    expect(await stack.countersign.get(loop.workflowId).status()).toMatchObject({
      maxRounds: 2,
      shipIt: 'off',
      round: 2,
    });
  });

  test('keeps its own terms where the starter asks for looser ones, and says so', async () => {
    const loop = await prepare({ maxRounds: 1, shipIt: 'required', writer: writerOf(SOLVE) });
    await stack.temporal.workflow.start('reviewLoop', { ...loop, args: [{ maxRounds: 20, shipIt: 'allowed' }] });
    const { reason, maxRounds, warnings } = await stack.countersign.get(loop.workflowId).wait();
    expect([reason, maxRounds, warnings.join()]).toEqual(['ship', 1, expect.stringMatching(/maxRounds.*shipIt/)]);
  });

  test('may be started with no input, or by `start`', async () => {
    const { workflowId, taskQueue } = await prepare();
    expect(await stack.temporal.workflow.execute('reviewLoop', { workflowId, taskQueue })).toMatchObject({ round: 3 });

    const options = { id: unique('twice'), task: 'Make it 42', repo: answerRepository(), writer: writerOf(SOLVE) };
    expect(await prepare(options)).toEqual(await prepare(options));
    expect((await stack.run(options)).status).toBe('approved');
  });

  test('can be cancelled before it starts, and then never runs', async () => {
    const loop = await prepare();
    const handle = stack.countersign.get(loop.workflowId);
    expect((await handle.cancel()).status).toBe('cancelled');
    await expect(stack.temporal.workflow.execute('reviewLoop', loop)).rejects.toThrow('failed');
    expect((await handle.status()).rounds).toEqual([]);
  });
});

test("a prepared loop is not taken for a lost one at a worker's start", async () => {
  const [loop, lost] = [await prepare(), await prepare()];
  await stack.sql('UPDATE loops SET awaits_start = false WHERE id = $1', [lost.workflowId]);
  await stack.killWorker();
  await stack.startWorker();
  await stack.when(lost.workflowId, ({ status }) => status === 'failed');
  expect(await stack.countersign.get(loop.workflowId).status()).toMatchObject({
    open: true,
    waitingFor: { what: 'start' },
  });
  expect(await stack.temporal.workflow.execute('reviewLoop', loop)).toMatchObject({ status: 'approved' });
});
