import { execFile } from 'node:child_process';
import { cp, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, ServiceError } from '../../lib/common/errors.js';
import { packagePath } from '../../lib/package.js';
import type { Demo } from './demo.js';

/** Copies a demo's project to a new folder under `parent`. It is a repository unless the work is one document. */
export async function copyProject(demo: Demo, parent: string): Promise<string> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const dir = await mkdtemp(join(parent, `${demo.name}-`));
  try {
    await cp(packagePath('examples/projects', demo.project ?? demo.name), dir, { recursive: true });
    await demo.prepare?.(dir);
    if (!demo.isDocument) await commitAll(demo, dir);
    return dir;
  } catch (error) {
    await removeProject(dir);
    throw error;
  }
}

export function removeProject(dir: string): Promise<void> {
  return rm(dir, { recursive: true, force: true });
}

async function commitAll(demo: Demo, cwd: string): Promise<void> {
  // The user's hooks, ignore rules and signing key are for their own repositories.
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const author = ['-c', 'user.name=Countersign demo', '-c', 'user.email=demo@example.com'];
  const git = (...args: string[]): Promise<unknown> => promisify(execFile)('git', [...author, ...args], { cwd, env });
  try {
    await git('-c', 'init.defaultBranch=main', 'init');
    await git('add', '--all');
    await git('commit', '--message', 'Start the project');
    await demo.commit?.(cwd, git);
  } catch (error) {
    throw new ServiceError(`The demo needs git, which failed: ${messageOf(error)}`, { cause: error });
  }
}
