import { existsSync, realpathSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { InputError, messageOf } from '../common/errors.js';
import { git, splitNul, withoutPasswords } from './git.js';

/** The user's repository, which this file only reads. `host` is null for a URL. */
export interface Repository {
  location: string;
  host: string | null;
}

/** As in `https://host/path`, or `user@host:path`. */
const GIT_URL = /^([a-z][\w+.-]*:\/\/|\w[^/:]*:(?!:))/i;

/** The folder is in no repository, or in one that has no commit yet. */
export class NoCommit extends InputError {}

/** Git as the user has set it up, run in one of their folders. */
export function userGit(cwd: string, args: string[], allow?: number[]): Promise<string> {
  return git(args, { cwd, asUser: true, allow });
}

/** `prefix` is the folder within the repository that `repo` named, if any. */
export async function findRepository(repo: string, cwd: string): Promise<Repository & { prefix: string }> {
  const path = resolve(cwd, repo);
  if (!existsSync(path) && GIT_URL.test(repo)) return { location: repo, host: null, prefix: '' };
  if (!existsSync(path) || !statSync(path).isDirectory()) throw new InputError(`There is no folder ${path}.`);
  try {
    const answers = await userGit(path, ['rev-parse', '--is-bare-repository', '--show-prefix']);
    const [bare, prefix = ''] = answers.split('\n');
    const root = await userGit(path, ['rev-parse', bare === 'true' ? '--absolute-git-dir' : '--show-toplevel']);
    return { location: realpathSync(root), host: hostname(), prefix: prefix.replace(/\/$/, '') };
  } catch (error) {
    throw new NoCommit(
      `${path} is not in a git repository. Give --repo, or --document for one file. (${messageOf(error)})`,
    );
  }
}

export async function resolveCommit({ location, host }: Repository, ref: string): Promise<string> {
  const [, target, change] = /^(.*?)\.{2,3}(.*)$/.exec(ref) ?? [];
  if (target !== undefined)
    throw new InputError(`"${ref}" is a range. Name ${change || 'HEAD'} alone, and add --base ${target || 'HEAD'}.`);
  if (host !== null) {
    const commit = await userGit(
      location,
      ['rev-parse', '-q', '--verify', '--end-of-options', `${ref}^{commit}`],
      [1, 128],
    );
    if (commit) return commit;
    if (ref === 'HEAD') throw new NoCommit(`${location} has no commit yet. Commit something first.`);
    throw new InputError(`${location} has no commit "${ref}".`);
  }
  if (/^([\da-f]{40}|[\da-f]{64})$/.test(ref)) return ref;
  const refs = await listRemote(location, [ref, `${ref}^{}`]);
  const names = [`refs/heads/${ref}`, `refs/tags/${ref}^{}`, `refs/tags/${ref}`, ref];
  const commit = names.map((name) => refs.get(name)).find(Boolean);
  if (commit) return commit;
  throw new InputError(`${withoutPasswords(location)} has no branch or tag "${ref}". Give one, or a full commit hash.`);
}

/** The refs that match, by name. It works on a path too. */
export async function listRemote(location: string, patterns: string[]): Promise<Map<string, string>> {
  const listing = await userGit('/', ['ls-remote', '--', location, ...patterns]).catch((error: unknown) => {
    throw new InputError(`${withoutPasswords(location)} cannot be read: ${messageOf(error)}`);
  });
  const lines = listing
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\t'));
  return new Map(lines.map(([commit = '', name = '']) => [name, commit]));
}

/** The commit of one ref, given by its full name. Undefined where there is no such ref. */
export async function tipOfRef(location: string, ref: string): Promise<string | undefined> {
  return (await listRemote(location, [ref])).get(ref);
}

/** Paths that differ from HEAD, staged or not, and untracked files that are not ignored. The index is not refreshed. */
export async function uncommittedPaths(location: string): Promise<string[]> {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all'];
  // A bare repository has no working tree to ask about.
  return splitNul(await userGit(location, args, [128])).map((line) => line.slice(3));
}

export async function gitConfig(cwd: string, key: string): Promise<string | null> {
  return (await userGit(cwd, ['config', '--get', key], [1, 128])) || null;
}

export async function signsCommits(cwd: string): Promise<boolean> {
  return (await userGit(cwd, ['config', '--type=bool', '--get', 'commit.gpgsign'], [1, 128])) === 'true';
}

export async function isLeftOutAsSparse(root: string, path: string): Promise<boolean> {
  return (await userGit(root, ['--literal-pathspecs', 'ls-files', '-t', '--', path])).startsWith('S ');
}
