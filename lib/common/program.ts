import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Tinypool } from 'tinypool';
import { packagePath } from './package.js';
import { signalGroup } from './process.js';

// Runs the short programs that every loop needs, such as git. Node starts one by copying its own memory map, which from
// a busy worker costs more than the run itself. So a worker has a small process of its own do that.

export const TIMEOUT_MS = 30 * 60_000;

interface Program {
  file: string;
  args: string[];
  cwd?: string;
  env: NodeJS.ProcessEnv;
  input: string | Uint8Array;
  /** It then has no terminal to prompt at. */
  detached?: boolean;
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
    filename: packagePath('dist/lib/common/program.js'),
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

export async function runHere({ file, args, input, ...settings }: Program, signal?: AbortSignal): Promise<Ran> {
  let child: ChildProcess | undefined;
  // SIGTERM lets git remove its lock files.
  const stop = (): void => (signal ? signalGroup(child?.pid, 'SIGTERM') : void child?.kill());
  const timer = setTimeout(stop, TIMEOUT_MS);
  signal?.addEventListener('abort', stop);
  try {
    // Not execa, which takes as long to set a process up as git takes to run.
    child = spawn(file, args, { detached: Boolean(signal), ...settings });
    const closed = once(child, 'close') as Promise<[number | null]>;
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    child.stdout?.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr?.on('data', (chunk: Buffer) => stderr.push(chunk));
    // A program need not read its input.
    child.stdin?.on('error', () => undefined).end(input);
    const [exitCode] = await closed;
    const ending = exitCode === null ? KILLED : { exitCode, isTerminated: false };
    return { ...ending, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) };
  } catch (cause) {
    return { ...KILLED, isTerminated: false, cause };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
  }
}
