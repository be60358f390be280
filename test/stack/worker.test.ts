import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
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
  expect(stack.worker).toMatchObject({ taskQueue: 'mine' });
  expect(home.workerSaw(stack)).not.toHaveProperty('TEMPORAL_API_KEY');
  expect(home.workerSaw(stack)).toMatchObject({
    COUNTERSIGN_HOME: home.home,
    COUNTERSIGN_DATABASE_URL: stack.postgres.url,
    COUNTERSIGN_TEMPORAL_ADDRESS: stack.temporal.address,
    COUNTERSIGN_TASK_QUEUE: 'mine',
    COUNTERSIGN_UI_URL: stack.ui.url,
  });
});

/** A build whose worker is the stand-in, with these variables. */
function nthBuild(n: number, env: NodeJS.ProcessEnv = {}, schema = 0) {
  const script = join(home.folder, `build-${n}.mjs`);
  const load = `await import(${JSON.stringify(pathToFileURL(STAND_IN))})`;
  writeFileSync(
    script,
    `Object.assign(process.env, ${JSON.stringify({ ...env, COUNTERSIGN_BUILD: `${n}` })}); ${load}`,
  );
  return { ...refresh, standIn: { script, build: { id: `build-${n}`, builtAtMs: n * 1000, schema } } };
}

test('other credentials, or none, leave the worker alone', async () => {
  const before = await home.ensure();
  for (const env of [key('a'), key('b'), NO_KEY]) expect(await home.ensure(env, refresh)).toEqual(before);
});

test("a newer build runs its own copy, without its shell's key, and an older one does not", async () => {
  const before = await home.ensure();
  const newer = await home.ensure(key('a'), nthBuild(2));
  expect(home.workerSaw(newer)).toMatchObject({ COUNTERSIGN_BUILD: '2' });
  expect(home.workerSaw(newer)).not.toHaveProperty('ANTHROPIC_API_KEY');
  await gone(before.worker!.pid);
  expect(await home.ensure(key('b'), refresh)).toEqual(newer);
});

test('a worker outlives the supervisor, and comes back as its own build', async () => {
  const before = await home.ensure();
  await kill(home.supervisorPid());
  expect((await home.ensure(key('a'), refresh)).worker).toEqual(before.worker);
  await kill(before.worker!.pid);
  expect(home.workerSaw(await home.recovered())).toMatchObject({ COUNTERSIGN_BUILD: '2' });
});

test('when a new worker cannot start, the old one comes back', async () => {
  await expect(home.ensure({}, nthBuild(3, { STAND_IN_FAILS: '1' }))).rejects.toThrow(/told to fail/);
  expect(home.workerSaw(await home.recovered())).toMatchObject({ COUNTERSIGN_BUILD: '2' });
});

test('the new worker does not wait for the old one to drain', async () => {
  const old = await home.ensure({}, nthBuild(4, { STAND_IN_DRAIN_MS: '20000' }));
  expect((await home.ensure({}, nthBuild(5))).worker!.pid).not.toBe(old.worker!.pid);
  expect(isRunning(old.worker!.pid)).toBe(true);
  await kill(old.worker!.pid);
});

test('any command of a build with a newer schema replaces the worker, once the old one has drained', async () => {
  const old = await home.ensure({}, nthBuild(6, { STAND_IN_DRAIN_MS: '2000' }));
  const now = await home.ensure({}, { ...nthBuild(7, {}, 1), refreshWorker: false });
  expect([isRunning(old.worker!.pid), home.workerSaw(now).COUNTERSIGN_BUILD]).toEqual([false, '7']);
});

test('no credential is written to the home', () => {
  const files = ['', 'lock', 'logs'].flatMap((folder) =>
    readdirSync(join(home.home, folder), { withFileTypes: true }).filter((entry) => entry.isFile()),
  );
  expect(files.length).toBeGreaterThan(5);
  for (const file of files)
    expect(readFileSync(join(file.parentPath, file.name), 'utf8')).not.toContain('dummy-secret');
});
