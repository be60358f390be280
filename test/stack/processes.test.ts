import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { lockFolder } from '../../stack/files.js';
import { statePath } from '../../stack/part.js';
import { identify, terminate, tryLock } from '../../stack/processes.js';
import { stopStack } from '../../stack/stack.js';
import { gone, isRunning, TestHome } from './support.js';

/** Resolves once the script has printed something. */
async function shell(script: string): Promise<{ pid: number; printed: string }> {
  const child = spawn('/bin/sh', ['-c', script]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const [printed] = await once(child.stdout, 'data');
  return { pid: child.pid!, printed: String(printed) };
}

test('a zombie counts as dead', async () => {
  const zombie = Number((await shell('sleep 0.2 & echo $!; exec sleep 60')).printed);
  await gone(zombie);
  expect(process.kill(zombie, 0)).toBe(true);
});

test('a process that ignores the request to stop is killed', async () => {
  const { pid } = await shell('trap "" TERM; echo; exec sleep 60');
  expect(await terminate(identify(pid)!, 'SIGTERM', 100)).toBe(true);
  expect(isRunning(pid)).toBe(false);
});

test('a process that reuses a recorded pid holds no lock and is never signalled', async () => {
  const home = new TestHome();
  onTestFinished(() => home.remove());
  const { pid } = await shell('echo; exec sleep 60');
  const stale = { pid, started: 'long ago' };
  const folder = lockFolder(home.home);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, '1'), JSON.stringify({ ...stale, control: { port: 9, token: '' } }));
  writeFileSync(statePath(home.home), JSON.stringify({ processes: [{ ...stale, part: 'worker', phase: 'ready' }] }));

  expect(await stopStack(home.settings())).toBe(false);
  expect(isRunning(pid)).toBe(true);
  const lock = tryLock(folder);
  const second = tryLock(folder);
  lock?.release();
  expect([lock !== null, second]).toEqual([true, null]);
});
