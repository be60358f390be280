import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import which from 'which';
import { messageOf, ServiceError } from '../lib/common/errors.js';
import { cacheFolder } from '../lib/common/user-folders.js';
import type { Progress } from './control.js';
import { lastLines } from './files.js';
import { type Lock, tryLock } from './processes.js';
import { serverEnvironment } from './settings.js';

// Finds, runs and installs the programs that the stack needs.

export interface Command {
  file: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  cwd?: string;
  uid?: number;
  gid?: number;
}

/** Long enough for a download over a slow line. */
const TOOL_TIMEOUT_MS = 15 * 60_000;

/** Runs a program to its end and gives what it printed. Throws unless it exits with 0. */
export async function runTool(
  command: Command,
  options: { signal?: AbortSignal; input?: string } = {},
): Promise<string> {
  const { file, args, ...rest } = command;
  const { signal: cancelSignal, input = '' } = options;
  const settings = { cwd: '/', ...rest, extendEnv: false, cancelSignal, input, timeout: TOOL_TIMEOUT_MS };
  const ran = await execa(file, args, { ...settings, all: true, reject: false });
  if (!ran.failed) return ran.all;
  if (ran.code) throw new ServiceError(`Cannot run ${file}: ${ran.originalMessage}`, { cause: ran });
  throw new ServiceError(
    `${basename(file)} ${howItEnded(ran.exitCode ?? null, ran.signal ?? null)}:\n${lastLines(ran.all)}`,
  );
}

export function howItEnded(code: number | null, signal: string | null): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

export function isProgram(path: string): boolean {
  return path.includes('/') && which.sync(path, { nothrow: true }) !== null;
}

/** Every program of that name on PATH, in order. A relative folder would be a project's, and is passed over. */
export function onPath(name: string, env: NodeJS.ProcessEnv): string[] {
  if (!env.PATH) return [];
  return (which.sync(name, { path: env.PATH, all: true, nothrow: true }) ?? []).filter((path) => isAbsolute(path));
}

export interface InstallContext {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  progress: Progress;
}

export interface Source {
  name: string;
  /** Fills a folder that does not exist yet, so that the program is in its `bin`. */
  install(folder: string): Promise<void>;
}

interface Installable {
  title: string;
  /** Its name in the cache. */
  entry: string;
  program: string;
  sources: Source[];
  advice: string;
}

/**
 * Installs from the first source that works, and gives the program's path. A conda folder cannot be moved, so each
 * try has a folder of its own, and the entry is a link to it that is made only once the program has run.
 */
export async function install(what: Installable, context: InstallContext): Promise<string> {
  const cache = cacheFolder(context.env);
  const entry = join(cache, what.entry);
  const program = join(entry, 'bin', what.program);
  const failures: string[] = [];
  const lock = await lockCache(cache, what, context);
  try {
    if (isProgram(program)) return program;
    for (const source of what.sources) {
      clear(cache, what.entry);
      context.progress(`Installing ${what.title} from ${source.name} into ${cache}. This happens once.`);
      const folder = `${entry}+${randomUUID().slice(0, 8)}`;
      try {
        await source.install(folder);
        await runInstaller(join(folder, 'bin', what.program), ['--version'], context);
        symlinkSync(basename(folder), entry);
        return program;
      } catch (error) {
        context.signal.throwIfAborted();
        failures.push(`From ${source.name}: ${messageOf(error)}`);
      }
    }
    clear(cache, what.entry);
  } finally {
    lock.release();
  }
  throw new ServiceError([`${what.title} was not found and cannot be installed.`, ...failures, what.advice].join('\n'));
}

/** None where neither micromamba nor conda is installed. */
export function condaSources(specs: string[], context: InstallContext): Source[] {
  const { env } = context;
  const onThePath = ['micromamba', 'mamba', 'conda'].flatMap((name) => onPath(name, env));
  // Their installers define a shell function and one of these variables, and may put nothing on PATH.
  const conda = [...onThePath, env.MAMBA_EXE, env.CONDA_EXE].find((path) => path && isProgram(path));
  if (!conda) return [];
  const args = ['create', '--yes', '--quiet', '--override-channels', '-c', 'conda-forge'];
  return [
    { name: 'conda-forge', install: (folder) => runInstaller(conda, [...args, '-p', folder, ...specs], context) },
  ];
}

export async function runInstaller(file: string, args: string[], context: InstallContext, cwd = '/'): Promise<void> {
  await runTool({ file, args, cwd, env: serverEnvironment(context.env) }, { signal: context.signal });
}

/** One lock for the whole cache, since conda's own cache is not safe against two installs at once. */
async function lockCache(cache: string, what: Installable, { signal, progress }: InstallContext): Promise<Lock> {
  const folder = join(cache, 'lock');
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    const found = `Cannot install ${what.title} into ${cache}: ${messageOf(error)}.`;
    throw new ServiceError(`${found} Set XDG_CACHE_HOME to a folder of your own.`, { cause: error });
  }
  for (let tries = 0; ; tries++) {
    const lock = tryLock(folder);
    if (lock) return lock;
    if (tries === 10) progress(`Waiting for another install into ${cache}`);
    await sleep(100, undefined, { signal });
  }
}

/** Removes what failed or interrupted installs left. */
function clear(cache: string, entry: string): void {
  for (const name of readdirSync(cache).filter((each) => each === entry || each.startsWith(`${entry}+`))) {
    rmSync(join(cache, name), { recursive: true, force: true, maxRetries: 3 });
  }
}
