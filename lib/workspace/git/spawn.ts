import { execa } from 'execa';
import type { Tinypool } from 'tinypool';
import { packagePath } from '../../common/package.js';
import { signalGroup } from '../../common/process.js';

// Starts git's processes. Node starts one by copying its own memory map, which from a busy worker costs more than the
// run of git itself. So a worker has a small process of its own do that.

export const TIMEOUT_MS = 30 * 60_000;

interface Program {
  file: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  input: string | Uint8Array;
}

interface Ran {
  /** Undefined where it was killed, or could not be started. */
  exitCode: number | undefined;
  isTerminated: boolean;
  stdout: Uint8Array;
  stderr: Uint8Array;
  /** Why it could not be started. */
  cause?: unknown;
}

const KILLED: Ran = { exitCode: undefined, isTerminated: true, stdout: Buffer.of(), stderr: Buffer.of() };

let launcher: Tinypool | undefined;

/** It ends with this process, and is started anew if it dies. */
export async function startLauncher(): Promise<void> {
  const { Tinypool } = await import('tinypool');
  launcher ??= new Tinypool({
    runtime: 'child_process',
    serialization: 'advanced',
    filename: packagePath('dist/lib/workspace/git/spawn.js'),
    name: 'runHere',
    execArgv: ['--max-semi-space-size=1', '--no-opt', '--single-threaded-gc'],
    env: {},
    minThreads: 1,
    maxThreads: 1,
    concurrentTasksPerWorker: 10_000,
  }).on('error', () => undefined);
}

/** With a `signal`, the program runs detached, and that ends its process group. */
export async function runProgram(program: Program, signal?: AbortSignal): Promise<Ran> {
  if (!launcher || signal) return runHere(program, signal);
  const ran = (await launcher.run(program).catch(() => KILLED)) as Ran;
  // The error of a program that did not start loses its code on the way here.
  return ran.exitCode === undefined && !ran.isTerminated ? runHere(program) : ran;
}

export async function runHere({ file, args, ...settings }: Program, signal?: AbortSignal): Promise<Ran> {
  const child = execa(file, args, {
    ...settings,
    extendEnv: false,
    detached: Boolean(signal),
    encoding: 'buffer',
    stripFinalNewline: false,
    maxBuffer: Infinity,
    reject: false,
  });
  // SIGTERM lets git remove its lock files.
  const stop = (): void => (signal ? signalGroup(child.pid, 'SIGTERM') : void child.kill());
  const timer = setTimeout(stop, TIMEOUT_MS);
  signal?.addEventListener('abort', stop);
  try {
    const { exitCode, isTerminated, stdout, stderr, cause } = await child;
    return { exitCode, isTerminated, stdout, stderr, cause };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
  }
}
