import { execFile } from 'node:child_process';
import { cp, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Countersign, Loop, LoopEvent, LoopHandle } from '../../client/index.js';
import { messageOf, ServiceError } from '../../lib/common/errors.js';
import { packagePath } from '../../lib/common/package.js';
import type { StartOptions } from '../../lib/spec/spec.js';
import type { ModelRequest, Reply } from '../model/types.js';

/** A small project, a task for it, and what a model would reply. */
export interface Demo {
  name: string;
  /** Its folder under examples/projects, where that is not its name. */
  project?: string;
  /** Said before the loop starts. */
  introduction: string[];
  /** Gets a fresh copy of the project ready. Throws where this machine lacks something. */
  prepare?(dir: string): Promise<void>;
  /** Set where the work is one file, so that the copy is no repository. */
  isDocument?: true;
  /** Adds to the history of the copy, which begins as one commit on main. */
  commit?(dir: string, git: (...args: string[]) => Promise<unknown>): Promise<void>;
  /** `countersign` works in the copy. */
  start(countersign: Countersign, options: Pick<StartOptions, 'id' | 'sandbox'>): Promise<LoopHandle>;
  reply(request: ModelRequest): Reply;
  /** What to say before an event of the scripted story. `requests` are the model calls so far. */
  narrate(event: LoopEvent, requests: ModelRequest[]): string[];
  /** Plays the rubric's owner, once, where the loop waits for what `applies` looks for. */
  rubricFix?: RubricFix;
}

export interface RubricFix {
  applies(loop: Loop): boolean;
  introduction: string[];
  owner: string;
  /** Edits a file of the rubric. */
  edit(dir: string): Promise<void>;
}

/** The line for a round, as its writer begins. */
export function asRoundBegins(event: LoopEvent, lines: string[]): string[] {
  const begins = event.kind === 'step' && event.step === 'write' && event.attempt === 1;
  return begins ? lines.slice(event.round - 1, event.round) : [];
}

/** The material that a prompt gives in frames of this name, such as `draft` or `finding`. */
export function framed({ prompt }: ModelRequest, name: string): string[] {
  return [...prompt.matchAll(new RegExp(`^<(${name}-[a-z]{8})>\\n(.*?)\\n</\\1>$`, 'gms'))].map((found) => found[2]!);
}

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
