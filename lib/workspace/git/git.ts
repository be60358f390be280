import { AsyncLocalStorage } from 'node:async_hooks';
import { runProgram, TIMEOUT_MS } from '../../common/program.js';
import { formatDuration, withoutPasswords } from '../../common/text.js';

export { withoutPasswords };

export interface GitOptions {
  cwd: string;
  input?: string | Uint8Array;
  env?: Record<string, string>;
  /** Honour the user's git configuration, for credentials and URL rewrites. Hooks stay off all the same. */
  asUser?: boolean;
  /** Set where nobody has named `cwd` as a repository, so that `safe.bareRepository` applies. */
  isSearch?: boolean;
  /** Exit codes besides 0 that are an answer, not a failure. */
  allow?: number[];
  /**
   * For a command that may hang.
   * Git then runs detached, with no terminal to prompt at, and this ends its process group.
   */
  signal?: AbortSignal;
}

export class GitError extends Error {
  override readonly name = 'GitError';
}

const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false'];
/** Goes before a git command, so that nothing of the repository's own runs. */
export const SAFE_FLAGS = SETTINGS.flatMap((setting) => ['-c', setting]);
// A caller that is itself a git hook has these set to its own repository.
const REPOSITORY_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_|PREFIX|NAMESPACE)/;

/** Our own repositories have these, whatever the defaults of this git are. */
const FORMATS = { GIT_DEFAULT_HASH: 'sha1', GIT_DEFAULT_REF_FORMAT: 'files' };

const usersVariables = new AsyncLocalStorage<NodeJS.ProcessEnv>();

/** Within `work`, the user's git has these variables, and so these logins, in place of the process's own. */
export function withGitVariables<T>(env: NodeJS.ProcessEnv, work: () => Promise<T>): Promise<T> {
  return usersVariables.run(env, work);
}

function environment({ asUser, isSearch, env }: GitOptions): NodeJS.ProcessEnv {
  const user = Object.entries(usersVariables.getStore() ?? process.env).filter(
    ([name]) => !REPOSITORY_VARIABLES.test(name),
  );
  const isolated = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', ...FORMATS };
  const quiet = { GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', GIT_NO_REPLACE_OBJECTS: '1', LC_ALL: 'C' };
  const all = { ...(asUser ? Object.fromEntries(user) : isolated), ...quiet, ...env };
  return isSearch ? all : withBareRepositories(all);
}

/** A bare repository that git is run in is our own, or one that the user has named. A variable reaches scripts too. */
function withBareRepositories(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return withSettings(env, [['safe.bareRepository', 'all']]);
}

/** Adds settings, each a key and its value, that outrank those of any file. */
export function withSettings(env: NodeJS.ProcessEnv, settings: string[][]): NodeJS.ProcessEnv {
  const all = { ...env };
  let n = Number(env.GIT_CONFIG_COUNT) || 0;
  for (const [key, value = ''] of settings) {
    all[`GIT_CONFIG_KEY_${n}`] = key;
    all[`GIT_CONFIG_VALUE_${n++}`] = value;
  }
  return { ...all, GIT_CONFIG_COUNT: String(n) };
}

/** The oldest git that runs a loop, and the oldest that merges results. */
export const OLDEST_GIT = { loops: '2.32', merging: '2.38' };

export async function gitVersion(): Promise<string> {
  return /\d+(\.\d+)+/.exec(await git(['version'], { cwd: '/', asUser: true }))?.[0] ?? '0';
}

export function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, 'en', { numeric: true }) < 0;
}

async function run(file: string, args: string[], options: GitOptions): Promise<Buffer> {
  const { cwd, input = '', signal, allow = [] } = options;
  signal?.throwIfAborted();
  const ran = await runProgram({ file, args, cwd, input, env: environment(options) }, signal);
  signal?.throwIfAborted();
  const { exitCode, stdout, stderr } = ran;
  if (exitCode === 0 || allow.includes(exitCode ?? -1))
    return Buffer.from(stdout.buffer, stdout.byteOffset, stdout.length);
  if (exitCode === undefined && !ran.isTerminated) throw ran.cause;
  const ending = ran.isTerminated
    ? `Git was killed, or took over ${formatDuration(TIMEOUT_MS)}.`
    : `Git exited with code ${exitCode}.`;
  throw new GitError(withoutPasswords(Buffer.from(stderr).toString().trim() || ending));
}

export function gitBytes(args: string[], options: GitOptions): Promise<Buffer> {
  return run('git', [...SAFE_FLAGS, ...args], options);
}

export async function git(args: string[], options: GitOptions): Promise<string> {
  return (await gitBytes(args, options)).toString().replace(/\n$/, '');
}

/** Several git commands for the price of one process start. Values go in `args`. */
export function gitScript(script: string, args: string[], options: GitOptions): Promise<Buffer> {
  return run('bash', ['--norc', '-eo', 'pipefail', '-c', script, 'git-script', ...args], options);
}

export function splitNul(output: string | Buffer): string[] {
  return output.toString().split('\0').filter(Boolean);
}

/** The paths that differ between two trees. `args` are those trees, with any filter. */
export async function changedPaths(options: GitOptions, ...args: string[]): Promise<string[]> {
  return splitNul(await git(['diff-tree', '-r', '-z', '--name-only', '--no-renames', ...args], options));
}

export async function readBlobs(options: GitOptions, hashes: string[]): Promise<Map<string, Buffer>> {
  if (hashes.length === 0) return new Map();
  const input = hashes.map((hash) => `${hash}\n`).join('');
  // Each object is a line with its size, its content, and a newline.
  const output = await gitBytes(['cat-file', '--batch=%(objectsize)'], { ...options, input });
  const contents = new Map<string, Buffer>();
  let at = 0;
  for (const hash of hashes) {
    const start = output.indexOf('\n', at) + 1;
    const size = Number(output.toString('latin1', at, start));
    contents.set(hash, output.subarray(start, start + size));
    at = start + size + 1;
  }
  return contents;
}

export interface TreeEntry {
  mode: string;
  blob: string;
}

export const SUBMODULE_MODE = '160000';

export async function listTree(repository: string, treeish: string, asUser = false): Promise<Map<string, TreeEntry>> {
  const lines = splitNul(await git(['ls-tree', '-r', '-z', '--full-tree', treeish], { cwd: repository, asUser }));
  return new Map(
    lines.map((line) => {
      const tab = line.indexOf('\t');
      const [mode = '', , blob = ''] = line.slice(0, tab).split(' ');
      return [line.slice(tab + 1), { mode, blob }];
    }),
  );
}
