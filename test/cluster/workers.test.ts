import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { writeFiles } from '../../examples/model/replies.js';
import { answerRepository, folder, git, SOLVE, writerOf } from '../support/files.js';
import { until, useStack } from '../support/stack.js';

// With one model call each, two calls at once prove two workers at work.
const stack = useStack({ COUNTERSIGN_MAX_AGENTS: '1', ANTHROPIC_API_KEY: 'sk-ant-dummy-doomed' });

test('two workers share loops on a git URL, which finish after one worker and its disk are destroyed', async () => {
  const remote = folder();
  git(remote, 'clone', '-q', '--bare', answerRepository({ setup: 'mkdir node_modules' }), '.');
  const doomed = stack.worker;
  const survivorHome = folder();
  await stack.startWorker({ COUNTERSIGN_HOME: survivorHome, ANTHROPIC_API_KEY: 'sk-ant-dummy-survivor' });

  // Each loop is held in its second round, after the writer's first edit.
  let release!: () => void;
  const held = new Promise<void>((resolve) => (release = resolve));
  const holders: string[] = [];
  const tasks = [1, 2].map((n) =>
    stack.script(async (request) => {
      if (request.round === 1) return writeFiles(request, { 'first.txt': `Loop ${n}\n` });
      if (request.turn === 1) {
        holders.push(String(request.headers.authorization ?? request.headers['x-api-key']).replace(/.*-/, ''));
        await held;
      }
      return writeFiles(request, { 'answer.txt': '42\n' });
    }),
  );
  const elsewhere = { COUNTERSIGN_HOME: folder() };
  const runs = tasks.map((task) =>
    stack.cli(['run', task, '--repo', pathToFileURL(remote).href, '--json'], folder(), elsewhere),
  );
  await until(() => holders.length === 2);
  expect(holders.toSorted()).toEqual(['doomed', 'survivor']);

  await stack.killWorker('SIGKILL', doomed);
  rmSync(stack.home, { recursive: true });
  release();

  for (const [i, { json: loop }] of (await Promise.all(runs)).entries()) {
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(git(remote, 'show', `${loop.branch}:first.txt`, `${loop.branch}:answer.txt`)).toBe(`Loop ${i + 1}\n42`);
    // Nothing that was stored is asked for again.
    expect(stack.calls(tasks[i]).filter(({ turn }) => turn === 0)).toHaveLength(2);
  }
  expect(holders.slice(2)).toEqual(['survivor']);
  expect(existsSync(stack.home)).toBe(false);
});

test('a loop on a path that no worker can reach says so, and goes on once one can', async () => {
  await stack.killWorker();
  const repo = answerRepository();
  const rubric = join(folder({ 'bar.md': git(repo, 'show', 'main:rubrics/default.md') }), 'bar.md');
  const handle = await stack.start({ repo, rubric, writer: writerOf(SOLVE) });
  renameSync(repo, `${repo}-away`);
  await stack.startWorker({ COUNTERSIGN_HOME: folder() });

  const { code, stdout } = await stack.cli(['wait', handle.id]);
  expect(stdout).toContain(`The worker cannot find the repository ${repo}`);
  expect(stdout).toContain('git URL');
  expect(code).toBe(3);

  renameSync(`${repo}-away`, repo);
  await handle.retry();
  expect((await handle.wait()).status).toBe('approved');
});
