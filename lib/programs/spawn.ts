import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { signalGroup } from '../common/process.js';

/** A short run of one of our own tools, such as git. */
export interface Program {
  file: string;
  args: string[];
  cwd?: string;
  env: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
  /** Gives it a process group of its own, all of which ends with it, and no terminal to ask at. */
  detached?: boolean;
}

export interface Exit {
  /** Null where it was killed. */
  code: number | null;
  stdout: Buffer;
  stderr: Buffer;
}

export interface Running {
  /** Rejects only where the program could not be started. */
  exit: Promise<Exit>;
  /** Sends SIGTERM, which lets git remove its lock files. */
  stop: () => void;
}

export function spawnProgram({ file, args, cwd, env, input, detached }: Program): Running {
  const child = spawn(file, args, { cwd, env, detached });
  const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
  child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
  child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
  // It may exit without reading; its exit code tells the story.
  child.stdin.on('error', () => undefined).end(input);
  const ended = (): Exit => ({ code: child.exitCode, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) });
  return {
    exit: once(child, 'close').then(ended),
    stop: () => (detached ? signalGroup(child.pid, 'SIGTERM') : void child.kill()),
  };
}
