import { basename, isAbsolute } from 'node:path';
import { execa } from 'execa';
import which from 'which';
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
