import { existsSync, mkdirSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Loop } from '../../client/index.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import { Disk } from '../../lib/workspace/disk/disk.js';
import { tidyCache } from '../../workers/pollers.js';
import { answerRepository, folder, OWNER, rubric, SOLVE, writerOf } from '../support/files.js';
import { useStack } from '../support/stack.js';

const stack = useStack();
const writer = writerOf(SOLVE);

async function cachedFor({ id }: Loop): Promise<string[]> {
  const [{ base_key: key }] = await stack.sql('SELECT base_key FROM loops WHERE id = $1', [id]);
  return readdirSync(join(stack.home, 'cache')).filter((name) => name.startsWith(key));
}

function leaveCacheUnused(days: number) {
  const then = new Date(Date.now() - days * 86_400_000);
  for (const name of readdirSync(join(stack.home, 'cache'))) utimesSync(join(stack.home, 'cache', name), then, then);
}

describe('prune', () => {
  const dir = folder({
    'note.md': 'Draft\n',
    'bar.md': rubric({ checks: [{ name: 'final', run: 'grep -q Final note.md' }] }),
  });
  const onDocument = {
    document: join(dir, 'note.md'),
    rubric: join(dir, 'bar.md'),
    writer: writerOf('echo Final > note.md'),
  };
  let closed: Loop, waiting: Loop, escalated: Loop;

  beforeAll(async () => {
    [closed, waiting, escalated] = await Promise.all([
      stack.run({ repo: answerRepository({ setup: 'true' }), writer }),
      stack.run({ repo: answerRepository({}, [], { 'a.txt': '' }), writer, shipIt: 'required' }),
      stack.run({
        repo: answerRepository({}, [], { 'b.txt': '' }),
        writer: writerOf('echo 1 > answer.txt'),
        maxRounds: 1,
      }),
      stack.run(onDocument),
    ]);
  });

  test('keeps recent loops whole, and refuses an age that is none', async () => {
    expect((await stack.cli(['prune', '--json'])).json).toMatchObject({ loops: 0, cached: 0 });
    expect(await stack.countersign.get(closed.id).diff()).toContain('+42');
    expect((await stack.cli(['prune', '--older-than', 'soon'])).code).toBe(2);
  });

  test("frees a closed loop's content and cached trees, and keeps its record", async () => {
    expect(await cachedFor(closed)).toHaveLength(3);
    leaveCacheUnused(1);
    expect((await stack.cli(['prune', '--older-than', '0', '--json'])).json).toMatchObject({ loops: 2 });

    expect(await cachedFor(closed)).toEqual([]);
    expect(await stack.logged(closed.id, 'writer')).toBe('');
    await expect(stack.countersign.get(closed.id).diff()).rejects.toThrow('pruned');
    expect(await stack.countersign.get(closed.id).status()).toMatchObject({
      status: 'approved',
      commit: closed.commit,
      rounds: closed.rounds,
    });
    const { code, stdout } = await stack.cli(['report', closed.id]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/approved/i);
  });

  test('leaves open loops all that they need to be shipped', async () => {
    for (const loop of [waiting, escalated]) {
      const handle = stack.countersign.get(loop.id);
      expect(await cachedFor(loop)).toHaveLength(2);
      expect(await handle.diff()).toContain('answer.txt');
      await handle.ship({ as: OWNER });
      expect((await handle.wait()).branch).toBe(`countersign/${loop.id}`);
    }
  });

  test('does not break a later loop on a base that it cleared', async () => {
    expect(await stack.run(onDocument)).toMatchObject({ status: 'approved', output: 'Final\n' });
  });

  test('clears what a killed worker left', async () => {
    await stack.run({ repo: answerRepository(), writer });
    await stack.killWorker();
    expect((await stack.cli(['prune', '--json'])).json).toMatchObject({ workspaces: 1 });
    expect(readdirSync(join(stack.home, 'workspaces'))).toEqual([]);
    await stack.startWorker();
  });
});

test("a worker's tidying clears trees that have been unused for days, but no open loop's", async () => {
  const [open, closed] = await Promise.all(
    ['required', 'allowed'].map((shipIt: any) => stack.run({ repo: answerRepository(), writer, shipIt })),
  );
  const ledger = new Ledger(stack.env.COUNTERSIGN_DATABASE_URL!, { patienceMs: 0 });
  const disk = new Disk(stack.home);
  const tidyOnce = () => tidyCache(ledger, disk, pino({ level: 'silent' }))();
  const pinned = { dir: disk.scratchPath(), pinnedTo: disk.scratchPath() };
  mkdirSync(pinned.dir, { recursive: true });
  utimesSync(pinned.dir, 0, 0);
  disk.pinned.set('virtualenv', pinned);

  leaveCacheUnused(1);
  await tidyOnce();
  expect(await cachedFor(closed)).toHaveLength(2);
  leaveCacheUnused(5);
  await tidyOnce();
  await ledger.close();
  expect(await cachedFor(closed)).toEqual([]);
  expect(await cachedFor(open)).toHaveLength(2);
  expect([existsSync(pinned.dir), disk.pinned.size]).toEqual([false, 0]);
});
