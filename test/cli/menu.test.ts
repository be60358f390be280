import { spawn } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { httpError, writeFiles } from '../../examples/model/replies.js';
import { answerRepository, OWNER, repository } from '../support/files.js';
import { put } from '../support/guard.js';
import { need } from '../support/needs.js';
import { CLI, unique, until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ENTER = '\r';
const UP = '\u001B[A';
const DOWN = '\u001B[B';
const IN_TERMINAL = 'import pty, sys; pty.spawn(sys.argv[1:])';

/** A command in a terminal, once it shows its menu. */
async function menuOf(command: string[], cwd: string) {
  const shell = ['sh', '-c', 'stty cols 200 rows 50; exec "$@"', 'sh'];
  const args = ['-c', IN_TERMINAL, ...shell, process.execPath, CLI, ...command];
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
  const menu = await menuOf(['wait', handle.id], repo);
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
  const menu = await menuOf(['wait', handle.id], repo);

  await handle.retry({ as: OWNER });
  await stack.when(handle.id, ({ status }) => status === 'escalated');
  await menu.type('Try again', ENTER);
  expect(await lastAct(handle.id, 2)).toMatchObject({ kind: 'retry', accepted: false });
});

test('"Cancel" in the menu leaves a loop that has gone on since', async () => {
  const repo = answerRepository();
  const writer = 'command:if grep -q Blue; then sleep 100; else echo Which colour?; exit 77; fi';
  const handle = await stack.start({ repo, writer });
  onTestFinished(() => handle.cancel().then(() => {}));
  await handle.wait();
  const menu = await menuOf(['wait', handle.id], repo);

  await handle.revise({ note: 'Blue', as: OWNER });
  await stack.when(handle.id, ({ status }) => status === 'running');
  await menu.type('Cancel the loop', UP + UP + ENTER);
  await menu.type('Nothing was cancelled', '');
  expect((await handle.status()).status).toBe('running');
});

test.each([
  { answer: 'mend it', keys: ENTER, status: 'approved', allowFailing: false },
  { answer: 'let it fail', keys: DOWN + ENTER, status: 'approved', allowFailing: true },
  { answer: 'another check', keys: DOWN + DOWN + ENTER, status: 'approved', allowFailing: false, check: 'test -f a' },
])('at a red base a terminal asks before any writer runs: $answer', async ({ answer, keys, check, ...outcome }) => {
  const [id, repo] = [unique('red'), repository({ a: '' })];
  const options = ['--id', id, '--check', 'test -f done', '--no-review', '--writer', `command:${put({ done: '' })}`];
  const menu = await menuOf(['run', 'Do it', ...options], repo);
  expect(await stack.when(id, () => true)).toMatchObject({ status: 'waiting', reason: 'base', rounds: [] });
  expect((await stack.cli(['status', id])).stdout).toMatch(/continue \S+ --allow-failing[^]*continue \S+ --check/);

  await menu.type('Leave it for later', keys);
  if (check) await menu.type('Which command', check + ENTER);
  const { continuedBy } = await stack.when(id, ({ open }) => !open);
  expect(continuedBy === null).toBe(answer === 'mend it');
  expect(await stack.when(continuedBy ?? id, ({ open }) => !open)).toMatchObject(outcome);
});
