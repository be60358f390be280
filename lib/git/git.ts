import { execFile } from 'node:child_process';
import { MIB } from '../common/limits.js';

export interface GitOptions {
  cwd: string;
  input?: string | Uint8Array;
  env?: Record<string, string>;
  /** Honour the user's git configuration, for credentials and URL rewrites. Hooks stay off all the same. */
  asUser?: boolean;
  /** Exit codes besides 0 that are an answer, not a failure. */
  allow?: number[];
}

export class GitError extends Error {
  override readonly name = 'GitError';
}

const TIMEOUT_MS = 30 * 60_000;
const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false'];
// A caller that is itself a git hook has these set to its own repository.
const REPOSITORY_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_|PREFIX|NAMESPACE)/;

function environment({ asUser, env }: GitOptions): NodeJS.ProcessEnv {
  const user = Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLES.test(name));
  const isolated = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const quiet = { GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', GIT_NO_REPLACE_OBJECTS: '1', LC_ALL: 'C' };
  return { ...(asUser ? Object.fromEntries(user) : isolated), ...quiet, ...env };
}

function run(program: string, args: string[], options: GitOptions): Promise<Buffer> {
  const settings = { cwd: options.cwd, env: environment(options), maxBuffer: 1024 * MIB, timeout: TIMEOUT_MS };
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { ...settings, encoding: 'buffer' }, (error, stdout, stderr) => {
      if (!error || options.allow?.includes(Number(error.code))) resolve(stdout);
      else reject(new GitError(withoutPasswords(stderr.toString().trim() || error.message), { cause: error }));
    });
    // Git may exit without reading; its exit code tells the story.
    child.stdin?.on('error', () => undefined).end(options.input);
  });
}

export function gitBytes(args: string[], options: GitOptions): Promise<Buffer> {
  return run('git', [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], options);
}

export async function git(args: string[], options: GitOptions): Promise<string> {
  return (await gitBytes(args, options)).toString().replace(/\n$/, '');
}

/** Several git commands for the price of one process start, which is dear from a large worker. Values go in `args`. */
export function gitScript(script: string, args: string[], options: GitOptions): Promise<Buffer> {
  return run('bash', ['--norc', '-eo', 'pipefail', '-c', script, 'git-script', ...args], options);
}

export function splitNul(output: string | Buffer): string[] {
  return output.toString().split('\0').filter(Boolean);
}

export function withoutPasswords(text: string): string {
  return text.replace(/(https?:\/\/)[^/@\s]+@/g, '$1');
}
