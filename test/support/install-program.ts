import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { forDownloads } from './environment.js';

const CACHE = fileURLToPath(new URL('../../node_modules/.cache', import.meta.url));

/** The folder that holds an agent's real program, installed on first use. Each is over 300 MB, and so no dependency. */
export async function installProgram(name: string, version: string, command: string): Promise<string> {
  const home = join(CACHE, `${basename(name)}-${version}`);
  const bin = join(home, 'node_modules', '.bin');
  if (existsSync(join(bin, command))) return bin;

  // Installed aside and moved into place, so that neither a parallel test nor a later one finds half of it.
  await mkdir(CACHE, { recursive: true });
  const staging = await mkdtemp(`${home}-`);
  try {
    const flags = ['--prefix', staging, '--no-audit', '--no-fund', '--prefer-offline'];
    await promisify(execFile)('npm', ['install', ...flags, `${name}@${version}`], {
      cwd: staging,
      env: forDownloads(),
    });
    await rename(staging, home);
  } catch (cause) {
    if (!existsSync(join(bin, command))) throw new Error(`Could not install ${name} ${version} from npm.`, { cause });
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return bin;
}
