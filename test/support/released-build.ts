import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import type { ConnectOptions, Countersign } from '../../client/index.js';
import { packagePath } from '../../lib/common/package.js';
import { forDownloads } from './environment.js';

const COMMITS = {
  '0.1.0': '03ce5970bf7df116f74fca9f13c164a40cee81de',
  '0.2.0': 'ba4014960a51c62e1c786e1f6cdcb5be072cf515',
};
const CHECKOUT = packagePath();
const CACHE = packagePath('node_modules/.cache');

interface Lockfile {
  packages: Record<string, { version: string }>;
}

/** The folder that holds a build of the release, made on first use from this repository's history. */
export async function buildRelease(version: keyof typeof COMMITS): Promise<string> {
  const commit = COMMITS[version];
  await requireCommit(commit);
  const sharesPackages = await hasPackagesOfRelease(commit);
  // Named apart, so that a build which borrows our packages is left behind once they change.
  const home = join(CACHE, `countersign-${version}-${sharesPackages ? 'shared' : 'own'}-packages`);
  if (existsSync(home)) return home;

  // Built aside and moved into place, so that neither a parallel test nor a later one finds half of it.
  await mkdir(CACHE, { recursive: true });
  const staging = await mkdtemp(`${home}-`);
  try {
    await run(CHECKOUT, 'git', 'archive', '--output', join(staging, 'release.tar'), commit);
    await run(staging, 'tar', '-xf', 'release.tar');
    // Without packages of its own it finds ours, since the cache lies inside node_modules.
    if (!sharesPackages)
      await run(staging, 'npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
    await run(staging, process.execPath, 'scripts/build.mjs');
    await rename(staging, home);
  } catch (cause) {
    if (!existsSync(home)) throw new Error(`Could not build release ${version} from commit ${commit}.`, { cause });
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return home;
}

/** Connects through the library of that build. */
export async function connectRelease(build: string, options: ConnectOptions): Promise<Countersign> {
  const library = await import(pathToFileURL(join(build, 'dist/client/index.js')).href);
  return library.connect(options);
}

async function requireCommit(commit: string): Promise<void> {
  try {
    await run(CHECKOUT, 'git', 'cat-file', '-e', `${commit}^{commit}`);
  } catch (cause) {
    const found = `This clone lacks commit ${commit}, from which the upgrade test builds a release.`;
    throw new Error(`${found} Run \`git fetch --unshallow\`, or test in a full clone.`, { cause });
  }
}

/** Whether this checkout locks every package of the release, at the same place and version. */
async function hasPackagesOfRelease(commit: string): Promise<boolean> {
  const released: Lockfile = JSON.parse(await run(CHECKOUT, 'git', 'show', `${commit}:package-lock.json`));
  const current: Lockfile = JSON.parse(readFileSync(packagePath('package-lock.json'), 'utf8'));
  const dependencies = Object.entries(released.packages).filter(([path]) => path.startsWith('node_modules/'));
  return dependencies.every(([path, { version }]) => current.packages[path]?.version === version);
}

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env: forDownloads() });
  return stdout;
}
