import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { InputError, messageOf } from '../../common/errors.js';
import { isWithin } from '../../common/paths.js';
import { git, type GitOptions, splitNul, withoutPasswords } from './git.js';
import { guessBranch } from './remotes.js';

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
    const options = { cwd: path, asUser: true, isSearch: repo === '.' };
    const answers = await git(['rev-parse', '--is-bare-repository', '--show-prefix'], options);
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
    const guessed = await guessBranch(location, ref);
    if (guessed) return guessed.commit;
    throw new InputError(`${location} has no commit "${ref}".`);
  }
  if (/^([\da-f]{40}|[\da-f]{64})$/.test(ref)) return ref;
  const refs = await listRemote(location, [ref, `${ref}^{}`]);
  const names = [`refs/heads/${ref}`, `refs/tags/${ref}^{}`, `refs/tags/${ref}`, ref];
  const commit = names.map((name) => refs.get(name)).find(Boolean);
  if (commit) return commit;
  throw new InputError(`${withoutPasswords(location)} has no branch or tag "${ref}". Give one, or a full commit hash.`);
}

/** The refs that match, by name. It works on a path too. A checkout as `cwd` may have a login or a rewrite of its own. */
export async function listRemote(location: string, patterns: string[], cwd = '/'): Promise<Map<string, string>> {
  const listing = await userGit(cwd, ['ls-remote', '--', location, ...patterns]).catch((error: unknown) => {
    throw new InputError(`${withoutPasswords(location)} cannot be read: ${messageOf(error)}`);
  });
  const lines = listing
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\t'));
  return new Map(lines.map(([commit = '', name = '']) => [name, commit]));
}

/** The commit of one ref, given by its full name. Undefined where there is no such ref. */
export async function tipOfRef(location: string, ref: string, cwd?: string): Promise<string | undefined> {
  return (await listRemote(location, [ref], cwd)).get(ref);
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

export async function isLeftOutAsSparse(root: string, path: string): Promise<boolean> {
  return (await userGit(root, ['--literal-pathspecs', 'ls-files', '-t', '--', path])).startsWith('S ');
}

/** The folder that holds a checkout's history. That of a linked worktree or a submodule lies outside it. */
export function gitFolderOf(checkout: string): string {
  const dotGit = join(checkout, '.git');
  const linked = /^gitdir: (.+)/.exec(lineOf(dotGit))?.[1];
  if (linked === undefined) return dotGit;
  const own = resolve(checkout, linked);
  return resolve(own, lineOf(join(own, 'commondir')));
}

/** Empty for a folder, and where there is nothing. */
function lineOf(path: string): string {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch {
    return '';
  }
}

// What git knows of one file of a checkout: whose it is, and how old.

/** The checkout that holds a path, which need not exist. Null where there is none. */
export async function checkoutAround(path: string): Promise<string | null> {
  const folder = dirname(path);
  if (!existsSync(folder)) return checkoutAround(folder);
  return (
    (await git(['rev-parse', '--show-toplevel'], { cwd: folder, asUser: true, isSearch: true, allow: [128] })) || null
  );
}

/** The names that a repository goes by: its own folder, which its worktrees share, and all that it is a clone of. */
export async function namesOf({ location, host }: Repository): Promise<string[]> {
  const names = new Set([nameOf(location, '/')]);
  // The loop also visits the names that it adds, and so follows a chain of clones.
  for (const name of host === null ? [] : names) {
    if (!isAbsolute(name) || !existsSync(name)) continue;
    const from = name === nameOf(location, '/') ? location : basename(name) === '.git' ? dirname(name) : name;
    const origin = await originOf(from);
    if (origin) names.add(nameOf(origin, from));
  }
  return [...names];
}

/** The origin, or else the first remote. Others, even `upstream`, may be a template that unrelated projects share. */
export async function originOf(folder: string): Promise<string | undefined> {
  const found = await userGit(folder, ['config', '-z', '--get-regexp', String.raw`^remote\..*\.url$`], [1, 128]);
  const remotes = splitNul(found).map((setting) => setting.split('\n'));
  return (remotes.find(([key]) => key === 'remote.origin.url') ?? remotes[0])?.[1];
}

/** Gives one name for every spelling of an address, such as `git@host:team/app.git` and `https://host/team/app`. */
export function nameOf(address: string, from = '/'): string {
  const [, host, path = ''] = /^(?:\w[\w+.-]*:\/\/)?(?:[^@/]*@)?([^/:]+)(?::\d+(?=\/))?[:/]+(.*)$/.exec(address) ?? [];
  const isRemote =
    host !== undefined && !address.startsWith('file:') && /^[^/]*:/.test(address) && !isAbsolute(address);
  if (isRemote) return `${host}/${path.replace(/(\.git)?\/*$/, '')}`.toLowerCase();
  const folder = resolve(from, address.replace(/^file:\/\//, ''));
  const history = [gitFolderOf(folder), folder].find((one) => existsSync(one));
  return history ? realpathSync(history) : folder;
}

export async function headOf(root: string): Promise<string> {
  return userGit(root, ['rev-parse', '-q', '--verify', 'HEAD'], [1, 128]);
}

/** Whether all of these files are as the checked-out commit has them. */
export async function areCommitted(root: string, files: string[]): Promise<boolean> {
  if (!files.every((file) => isWithin(file, root))) return false;
  const status = ['--literal-pathspecs', 'status', '--porcelain', '--ignored', '--', ...from(root, files)];
  return (await userGit(root, status)) === '';
}

/** The last commit that changed one of these files. Empty where none has. */
export function lastChangeOf(root: string, files: string[], among: 'HEAD' | '--all' = 'HEAD'): Promise<string> {
  return userGit(root, ['--literal-pathspecs', 'rev-list', '-1', among, '--', ...from(root, files)], [128]);
}

/** False too where this repository lacks either commit. */
export async function isAncestor(history: GitOptions, commit: string, of: string): Promise<boolean> {
  return (await git(['merge-base', '--end-of-options', commit, of], { ...history, allow: [1, 128] })) === commit;
}

function from(root: string, files: string[]): string[] {
  return files.map((file) => relative(root, file));
}

/** Each with the full name of the branch that it has checked out, if any. */
export async function worktreesOf(root: string): Promise<{ path: string; ref: string | null }[]> {
  // Git has `-z` for this only from 2.36 on.
  const listing = await userGit(root, ['worktree', 'list', '--porcelain']);
  const entries = listing.matchAll(/^worktree ([^]+?)\n(?:bare$|HEAD \w+\n(?:branch (.+))?)/gm);
  return Array.from(entries, ([, path = '', ref = null]) => ({ path, ref }));
}
