import { spawn } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { httpError, writeFiles } from '../../examples/model/replies.js';
import { answerRepository, OWNER } from '../support/files.js';
import { need } from '../support/needs.js';
import { CLI, until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ENTER = '\r';
const IN_TERMINAL = 'import pty, sys; pty.spawn(sys.argv[1:])';

/** `countersign wait` in a terminal, once it shows its menu. */
async function menuOf(id: string, cwd: string) {
  const shell = ['sh', '-c', 'stty cols 200 rows 50; exec "$@"', 'sh'];
  const args = ['-c', IN_TERMINAL, ...shell, process.execPath, CLI, 'wait', id];
  const child = spawn(need('python'), args, { cwd, env: { ...stack.env, CI: undefined, TERM: 'xterm' } });
  onTestFinished(() => void child.kill());
  let screen = '';
  child.stdout.on('data', (chunk: Buffer) => (screen += chunk.toString()));
  const type = async (prompt: string, keys: string) => {
    await until(() => screen.includes(prompt), `${prompt} on the screen`);
    child.stdin.write(keys);
  };
  await type('Leave it for later', '');
  return { type };
}

const lastAct = async (id: string, count: number) =>
  (await stack.when(id, ({ acts }) => acts.length === count && acts.at(-1)!.accepted !== null)).acts.at(-1);

test('an answer in the menu is not taken for a later question about the same files', async () => {
  const repo = answerRepository();
  const writer = 'command:if grep -q Blue; then echo Which size?; else echo Which colour?; fi; exit 77';
  const handle = await stack.start({ repo, writer });
  await handle.wait();
  const menu = await menuOf(handle.id, repo);
  await menu.type('Answer the question', ENTER);

  await handle.revise({ note: 'Blue', as: OWNER });
  await stack.when(handle.id, ({ request }) => request?.reason === 'Which size?');
  await menu.type('Your answer', `Red${ENTER}`);
  expect(await lastAct(handle.id, 2)).toMatchObject({ note: 'Red', accepted: false });
  expect((await handle.revise({ note: 'Large', as: OWNER })).accepted).toBe(true);
});

test('"Try again" in the menu does not run a gate that has failed since', async () => {
  const repo = answerRepository();
  const task: string = stack.script((request) =>
    stack.calls(task).length === 1 ? httpError(401) : writeFiles(request, { 'answer.txt': '7\n' }),
  );
  const handle = await stack.start({ task, repo, maxRounds: 1 });
  await handle.wait();
  const menu = await menuOf(handle.id, repo);

  await handle.retry({ as: OWNER });
  await stack.when(handle.id, ({ status }) => status === 'escalated');
  await menu.type('Try again', ENTER);
  expect(await lastAct(handle.id, 2)).toMatchObject({ kind: 'retry', accepted: false });
});
