import {
  chmodSync,
  chownSync,
  copyFileSync,
  cpSync,
  linkSync,
  mkdirSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../lib/common/package.js';
import { findPrograms, provideTemporal } from '../../stack/programs.js';
import { readSettings } from '../../stack/settings.js';
import { ENSURE, query, run, STAND_IN, TestHome } from './support.js';

const NOBODY = 65534;
const isRootOnLinux = process.platform === 'linux' && process.getuid?.() === 0;
const { postgres } = await findPrograms(readSettings({ ...process.env, COUNTERSIGN_HOME: '/nonexistent' }));

function newHome(): TestHome {
  const home = new TestHome();
  onTestFinished(() => home.remove());
  return home;
}

/** The part of an installed package that starting a stack loads. */
async function stackFiles(): Promise<string[]> {
  const packages = ':root > :is(#execa, #p-limit, #which)';
  const { stdout } = await run('npm', ['query', `${packages}, ${packages} *`], { cwd: packagePath() });
  return [
    'package.json',
    'dist/lib',
    'dist/stack',
    'dist/workflows',
    ...JSON.parse(stdout).map(({ location }) => location),
  ];
}

/** Puts a program where another user can reach it. */
function share(program: string, to: string): string {
  try {
    linkSync(realpathSync(program), to);
  } catch {
    copyFileSync(program, to);
  }
  return to;
}

// Other accounts can run the system's Postgres, but not one in root's cache.
describe.runIf(isRootOnLinux && postgres?.startsWith('/usr/'))('under other accounts', () => {
  test('an ordinary user gets a stack', async () => {
    const home = newHome();
    const inFolder = (name: string): string => join(home.folder, name);
    chownSync(home.folder, NOBODY, NOBODY);
    for (const path of await stackFiles()) cpSync(packagePath(path), inFolder(path), { recursive: true });
    copyFileSync(ENSURE, inFolder('ensure.mjs'));
    copyFileSync(STAND_IN, inFolder('worker.mjs'));
    const temporal = await provideTemporal(inFolder('other home'), {
      env: process.env,
      signal: new AbortController().signal,
      progress() {},
    });
    const { env } = home.settings({
      HOME: home.folder,
      XDG_CACHE_HOME: undefined,
      COUNTERSIGN_TEMPORAL_CLI: share(temporal, inFolder('temporal')),
    });

    const node = share(process.execPath, inFolder('node'));
    const args = ['ensure.mjs', 'dist', 'worker.mjs'].map(inFolder);
    const { stdout } = await run(node, args, { env, cwd: home.folder, uid: NOBODY, gid: NOBODY });
    expect(await query(JSON.parse(stdout).postgres.url, 'select 1 as one')).toEqual([{ one: 1 }]);
    expect(statSync(join(home.home, 'postgres')).uid).toBe(NOBODY);
  });

  test('root without user namespaces is told what to do, and gets a stack once the folder can be reached', async () => {
    const home = newHome();
    const bin = join(home.folder, 'bin');
    mkdirSync(bin);
    writeFileSync(join(bin, 'unshare'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    const env = { PATH: `${bin}:${process.env.PATH}` };
    await expect(home.ensure(env)).rejects.toThrow(/does not run as root.*COUNTERSIGN_DATABASE_URL/);

    chmodSync(home.folder, 0o711);
    expect(await query((await home.ensure(env)).postgres.url, 'select 1 as one')).toEqual([{ one: 1 }]);
    expect(statSync(join(home.home, 'postgres')).uid).not.toBe(0);
  });
});
