import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../../lib/common/package.js';
import { forDownloads } from '../environment.js';

const PACKAGES = ['jest@30.5.2', 'mocha@12.0.3'];
const HOME = packagePath(`node_modules/.cache/${PACKAGES.join('-')}`);

let installing: Promise<string> | undefined;

/** A node_modules folder with the real jest and mocha, installed on first use and then kept. */
export function installRunners(): Promise<string> {
  return (installing ??= install());
}

async function install(): Promise<string> {
  const modules = join(HOME, 'node_modules');
  if (existsSync(modules)) return modules;

  // Installed aside and moved into place, so that neither a parallel test nor a later one finds half of it.
  await mkdir(dirname(HOME), { recursive: true });
  const staging = await mkdtemp(`${HOME}-`);
  try {
    const flags = ['--prefix', staging, '--no-audit', '--no-fund', '--prefer-offline', '--ignore-scripts'];
    await promisify(execFile)('npm', ['install', ...flags, ...PACKAGES], { cwd: staging, env: forDownloads() });
    await rename(staging, HOME);
  } catch (cause) {
    if (!existsSync(modules)) throw new Error(`Could not install ${PACKAGES.join(' and ')} from npm.`, { cause });
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return modules;
}
