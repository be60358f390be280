import { spawn } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { ServiceError } from '../common/errors.js';
import { lastLines } from './logs.js';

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
export function runTool(command: Command, options: { signal?: AbortSignal; input?: string } = {}): Promise<string> {
  const { file, args, ...rest } = command;
  return new Promise((resolve, reject) => {
    const child = spawn(file, args, { cwd: '/', ...rest, signal: options.signal });
    const timer = setTimeout(() => child.kill('SIGKILL'), TOOL_TIMEOUT_MS).unref();
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (chunk: string) => (output += chunk));
    }
    child.stdin.on('error', () => {}).end(options.input);
    child.on('error', (error) => reject(new ServiceError(`Cannot run ${file}: ${error.message}`, { cause: error })));
    child.on('close', (code, signal) => {
      clearTimeout(timer);
      if (code === 0) resolve(output);
      else reject(new ServiceError(`${basename(file)} ${howItEnded(code, signal)}:\n${lastLines(output)}`));
    });
  });
}

export function howItEnded(code: number | null, signal: NodeJS.Signals | null): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Every program of that name on PATH, in order. */
export function onPath(name: string, env: NodeJS.ProcessEnv): string[] {
  const folders = (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, name)).filter(isProgram);
}
