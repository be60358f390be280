import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { gone, isRunning, kill, STAND_IN, TestHome } from './support.js';

// These tests share one stack, and run in order.
const home = new TestHome();
afterAll(() => home.remove());

const NO_KEY = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: 'http://127.0.0.1:7' };
const key = (name: string) => ({ ANTHROPIC_API_KEY: `dummy-secret-${name}`, ANTHROPIC_BASE_URL: 'http://127.0.0.1:9' });
const refresh = { refreshWorker: true };

test('a worker that cannot start gives the end of its log', async () => {
  await expect(home.ensure({ STAND_IN_FAILS: '1' })).rejects.toMatchObject({
    name: 'ServiceError',
    message: expect.stringMatching(/exited with code 3.*worker\.log.*told to fail/s),
  });
});

test('the worker is told where the stack is, and nothing of an outside Temporal', async () => {
  const stack = await home.ensure({ ...NO_KEY, TEMPORAL_API_KEY: 'dummy', COUNTERSIGN_TASK_QUEUE: 'mine' });
  expect(stack.worker).toMatchObject({ hasCredentials: false, taskQueue: 'mine' });
  expect(home.workerSaw(stack)).not.toHaveProperty('TEMPORAL_API_KEY');
  expect(home.workerSaw(stack)).toMatchObject({
    COUNTERSIGN_HOME: home.home,
    COUNTERSIGN_DATABASE_URL: stack.postgres.url,
    COUNTERSIGN_TEMPORAL_ADDRESS: stack.temporal.address,
    COUNTERSIGN_TASK_QUEUE: 'mine',
    COUNTERSIGN_UI_URL: stack.ui.url,
  });
});

test('other credentials restart the worker, but only for a command that asks', async () => {
  const before = await home.ensure(key('a'));
  expect(before.worker?.hasCredentials).toBe(false);
  const after = await home.ensure(key('a'), refresh);
  expect(after.worker?.hasCredentials).toBe(true);
  expect(home.workerSaw(after)).toMatchObject(key('a'));
  await gone(before.worker!.pid);
});

test('the same credentials, or none, leave the worker alone', async () => {
  const before = await home.ensure();
  expect(await home.ensure(key('a'), refresh)).toEqual(before);
  expect(await home.ensure(NO_KEY, refresh)).toEqual(before);
});

test('a newer build runs its own copy with the credentials that were there, and an older one does not', async () => {
  const script = join(home.folder, 'newer.mjs');
  copyFileSync(STAND_IN, script);
  const newer = await home.ensure(NO_KEY, { ...refresh, standIn: { script, build: { id: 'next', builtAtMs: 2000 } } });
  expect(home.workerSaw(newer)).toMatchObject({ script, ...key('a') });
  expect(await home.ensure(key('a'), refresh)).toEqual(newer);
  expect(home.workerSaw(await home.ensure(key('b'), refresh))).toMatchObject({ script, ...key('b') });
});

test('the credentials outlive the supervisor', async () => {
  await kill(home.supervisorPid());
  const adopted = await home.ensure(NO_KEY, refresh);
  expect(adopted.worker?.hasCredentials).toBe(true);
  await kill(adopted.worker!.pid);
  expect(home.workerSaw(await home.recovered())).toMatchObject(key('b'));
});

test('when a new worker cannot start, the old one comes back', async () => {
  await expect(home.ensure({ ...key('c'), STAND_IN_FAILS: '1' }, refresh)).rejects.toThrow(/told to fail/);
  expect(home.workerSaw(await home.recovered())).toMatchObject(key('b'));
});

test('the new worker does not wait for the old one to drain', async () => {
  const old = await home.ensure({ ...key('d'), STAND_IN_DRAIN_MS: '20000' }, refresh);
  await home.ensure(key('e'), refresh);
  expect(isRunning(old.worker!.pid)).toBe(true);
  await kill(old.worker!.pid);
});

test('no credential is written to the home', () => {
  const files = ['', 'lock', 'logs'].flatMap((folder) =>
    readdirSync(join(home.home, folder), { withFileTypes: true }).filter((entry) => entry.isFile()),
  );
  expect(files.length).toBeGreaterThan(5);
  for (const file of files)
    expect(readFileSync(join(file.parentPath, file.name), 'utf8')).not.toContain('dummy-secret');
});
