import { execSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { sealFolder } from '../../../lib/workspace/disk/cache.js';
import { Disk } from '../../../lib/workspace/disk/disk.js';
import { movesBetween } from '../../../lib/workspace/disk/inventory.js';
import { scan } from '../../../lib/workspace/disk/scan.js';
import { TEMPLATE_PARTS } from '../../../lib/workspace/disk/workspace.js';
import { folder } from '../../support/files.js';
import { until } from '../../support/stack.js';

const FILES = { 'work/kept': 'kept', 'work/a/a': '1', 'work/a/b/a': '2', 'work/b': '3', 'home/h': '', 'tmp/t': '' };

async function templateOf(files = FILES) {
  const dir = folder(files);
  await sealFolder(dir);
  return { dir, pinnedTo: null };
}

function openDisk() {
  const disk = new Disk(folder());
  onTestFinished(() => disk.close());
  return disk;
}

async function contentOf(dir: string) {
  const entries = [...(await scan(dir, TEMPLATE_PARTS))];
  return Object.fromEntries(
    entries.map(([path, { kind }]) => [path, kind === 'file' ? readFileSync(join(dir, path), 'utf8') : kind]),
  );
}

const changedIn = (these, those) =>
  new Map([...these].filter(([path, entry]) => !isDeepStrictEqual(entry, those.get(path))));

afterEach(() => void vi.useRealTimers());

test('whatever is laid over a workspace, its differences are those between two scans, and it is put back whole', async () => {
  const [disk, template] = [openDisk(), await templateOf()];
  const outside = folder({ a: 'outside', 'b/a': 'outside' });
  const path = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
  const change = fc.tuple(fc.constantFrom('put', 'link', 'remove', 'setAside'), path);
  const holds = fc.asyncProperty(fc.array(change, { maxLength: 5 }), (changes) =>
    disk.withWorkspace(template, async (workspace) => {
      expect(await contentOf(workspace.dir)).toEqual(await contentOf(template.dir));
      const before = await scan(workspace.dir, TEMPLATE_PARTS);
      for (const [how, at] of changes) {
        if (how === 'put') await workspace.put(at, Buffer.from('new'));
        else if (how === 'link') await workspace.put(at, Buffer.from(outside), '120000');
        else await workspace[how](how === 'setAside' ? `work/${at}` : at);
      }
      const now = await scan(workspace.dir, TEMPLATE_PARTS);
      const expected = { added: changedIn(now, before), lost: changedIn(before, now) };
      expect(await workspace.differencesBeforeUse([])).toEqual(expected);
      expect(await workspace.differences()).toEqual(expected);
    }),
  );
  await fc.assert(holds, { seed: 1, numRuns: 50 });
  expect(readFileSync(join(outside, 'b/a'), 'utf8')).toBe('outside');
});

test('whatever commands do to a workspace, use after use, each borrower finds it as its template is', async () => {
  const files = { ...FILES, 'work/a/b/b/a': '4', 'work/a/b/b/b': '5' };
  const path = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 4 }).map((names) => names.join('/'));
  const commands = [
    'chmod 770',
    'chmod 500',
    'touch',
    'echo x >',
    'rm -rf',
    'mkdir -p',
    'mv b',
    'ln -sfn kept',
    'ln kept',
  ];
  const command = fc.tuple(fc.constantFrom(...commands), path).map((words) => words.join(' '));
  const listed = (dir: string) =>
    execSync('find work -printf "%p %y %m\\n" | sort; grep -r "" work | sort', { cwd: dir }).toString();
  const [disk, template] = [openDisk(), await templateOf(files)];
  const clean = listed(template.dir);
  const holds = fc.asyncProperty(fc.array(command, { maxLength: 6 }), async (lines) => {
    for (const script of [lines.join('; '), '', '']) {
      await disk.withWorkspace(template, async ({ dir, root }) => {
        expect(listed(dir)).toBe(clean);
        if (script) spawnSync('sh', ['-c', script], { cwd: root });
      });
    }
  });
  await fc.assert(holds, { seed: 1, numRuns: 40, examples: [[['chmod 770 a', 'touch a/b/a']]] });
});

test('a folder that was set aside comes back without a copy, through no link, and clean', async () => {
  const [disk, template] = [openDisk(), await templateOf({ ...FILES, 'work/a/b/other': '4' })];
  const outside = folder();
  const inode = await disk.withWorkspace(template, async (workspace) => {
    const { ino } = statSync(join(workspace.root, 'a/b/a'));
    await workspace.setAside('work/a/b');
    expect(existsSync(join(workspace.root, 'a/b'))).toBe(false);
    // Only a command with no sandbox could do this.
    writeFileSync(join(workspace.dir, 'aside-0/other'), 'forged');
    rmSync(join(workspace.root, 'a'), { recursive: true });
    symlinkSync(outside, join(workspace.root, 'a'));
    await workspace.finalDifferences();
    return ino;
  });
  await disk.withWorkspace(template, async ({ dir, root }) => {
    expect(await contentOf(dir)).toEqual(await contentOf(template.dir));
    expect(statSync(join(root, 'a/b/a')).ino).toBe(inode);
  });
  expect(existsSync(join(outside, 'b'))).toBe(false);
});

test('the workspaces that were used last outlast a long step, are looked over again, and go in the end', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  const disk = openDisk();
  const templates = await Promise.all(Array.from({ length: 5 }, () => templateOf()));
  const dirs: string[] = [];
  for (const template of templates)
    dirs.push(await disk.withWorkspace(template, (one) => one.finalDifferences().then(() => one.dir)));

  vi.advanceTimersByTime(5 * 60_000);
  await until(() => !existsSync(dirs[0]));
  writeFileSync(join(dirs[1], 'work/b'), 'changed while it lay idle');
  await disk.withWorkspace(templates[1], async ({ dir }) => {
    expect([dir, readFileSync(join(dir, 'work/b'), 'utf8')]).toEqual([dirs[1], '3']);
  });

  vi.advanceTimersByTime(16 * 60_000);
  await until(() => !dirs.some(existsSync));
});

test('a workspace is not lent again once its template has been made anew', async () => {
  const [disk, template] = [openDisk(), await templateOf()];
  await disk.withWorkspace(template, async () => undefined);
  rmSync(template.dir, { recursive: true });
  renameSync((await templateOf({ ...FILES, 'work/b': 'installed again' })).dir, template.dir);
  mkdirSync(join(template.dir, 'work/new'));
  const read = async ({ root }) => readFileSync(join(root, 'b'), 'utf8');
  expect(await disk.withWorkspace(template, read)).toBe('installed again');
});

test('between two looks, a folder that is back as it was counts as made, and a new file that has gone as removed', async () => {
  await openDisk().withWorkspace(await templateOf(), async (workspace) => {
    await workspace.remove('a/b');
    await workspace.put('new', Buffer.from(''));
    await workspace.put('stays', Buffer.from(''));
    const first = await workspace.differences();
    mkdirSync(join(workspace.root, 'a/b'));
    await workspace.remove('new');
    const moves = [...movesBetween(first, await workspace.differences(first))];
    expect(Object.fromEntries(moves.map(([path, { before, now }]) => [path, [before?.kind, now?.kind]]))).toEqual({
      'work/a/b': [undefined, 'folder'],
      'work/new': ['file', undefined],
    });
  });
});
