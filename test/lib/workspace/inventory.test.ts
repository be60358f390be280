import { spawnSync } from 'node:child_process';
import { chmodSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fingerprintOf } from '../../../lib/workspace/disk/fingerprint.js';
import { fingerprintsOf, Inventory, WORTH_THREADS } from '../../../lib/workspace/disk/inventory.js';
import { entryAt, scan } from '../../../lib/workspace/disk/scan.js';
import { folder } from '../../support/files.js';

/** Enough files at the depth of `work/a/a`, and at the next, for both to be read by other threads. */
function wideTree() {
  const filler = Array.from({ length: WORTH_THREADS }, (_, i) => [`work/wide/${i}`, `work/wide/deep/${i}`]).flat();
  const paths = [...filler, 'work/a/a', 'work/a/b/a', 'work/a/b/b/a', 'work/b/a/a', 'work/b/b'];
  return folder(Object.fromEntries(paths.map((path) => [path, 'x'])));
}

const changedIn = (these, those) =>
  new Map([...these].filter(([path, entry]) => !isDeepStrictEqual(entry, those.get(path))));

const COMMANDS = [
  'chmod 770 $p',
  'chmod 000 $p',
  'echo y > $p',
  // The same size and the same time of modification.
  'cp -p $p ../was && printf y > $p && touch -r ../was $p',
  'rm -rf $p',
  'mkdir -p $p',
  'mv $p $p.moved',
  'rm -rf $p; ln -s ../wide $p',
  'touch "$p/$(printf "\\377")"',
];

test('whatever commands do to a wide tree, its differences are those between two plain scans', async () => {
  const root = wideTree();
  const cwd = join(root, 'work');
  spawnSync('sh', ['-c', 'mkdir ../first; cp -a a b ../first'], { cwd });
  const path = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 4 }).map((names) => names.join('/'));
  const command = fc.tuple(path, fc.constantFrom(...COMMANDS)).map(([p, line]) => `p=${p}; ${line}`);
  const holds = fc.asyncProperty(fc.array(command, { minLength: 1, maxLength: 4 }), async (lines) => {
    spawnSync('sh', ['-c', 'chmod -R u+rwX a* b*; rm -rf a* b*; cp -a ../first/* .; sleep 0.01'], { cwd });
    const inventory = new Inventory(root, ['work']);
    await inventory.take(['work']);
    const before = await scan(root, ['work']);
    spawnSync('sh', ['-c', lines.join('\n')], { cwd });
    const found = await inventory.compare();
    const now = await scan(root, ['work']);
    expect(found).toEqual({ added: changedIn(now, before), lost: changedIn(before, now) });
  });
  const examples = COMMANDS.flatMap((line) => ['a/a', 'a/b'].map((p) => [[`p=${p}; ${line}`]]));
  await fc.assert(holds, { seed: 1, numRuns: 50, examples });
});

test('a file that was recorded after the last comparison is missed when it goes', async () => {
  const root = wideTree();
  const inventory = new Inventory(root, ['work']);
  await inventory.take(['work']);
  await inventory.compare();
  symlinkSync('a', join(root, 'work/a/new'));
  await inventory.take(['work/a/new']);
  rmSync(join(root, 'work/a/new'));
  expect([...(await inventory.compare()).lost.keys()]).toEqual(['work/a/new']);
});

test('a thread finds an untouched folder as it was recorded, changes nothing in it, and vouches for none that has gone', async () => {
  const root = folder({ 'é.txt': '1', 'Z.txt': '2', 'shut/a': '3' });
  const recorded = fingerprintOf(['é.txt', 'shut', 'Z.txt'].map((name) => [name, entryAt(join(root, name))]));
  const { mode } = statSync(join(root, 'shut'));
  chmodSync(join(root, 'shut'), mode & ~0o700);
  expect(await fingerprintsOf([`${root}/`, `${root}/gone/`])).toEqual([recorded, null]);
  expect(statSync(join(root, 'shut')).mode).toBe(mode & ~0o700);
  chmodSync(join(root, 'shut'), mode);
});
