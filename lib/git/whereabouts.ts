// What git knows of one file of a checkout: whose it is, and how old.
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, relative, resolve } from 'node:path';
import { isWithin } from '../common/paths.js';
import { gitFolderOf } from './git-folder.js';
import { git, type GitOptions, splitNul } from './git.js';
import { type Repository, userGit } from './repository.js';

/** The checkout that holds a path, which need not exist. Null where there is none. */
export async function checkoutAround(path: string): Promise<string | null> {
  const folder = dirname(path);
  if (!existsSync(folder)) return checkoutAround(folder);
  return (await userGit(folder, ['rev-parse', '--show-toplevel'], [128])) || null;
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
async function originOf(folder: string): Promise<string | undefined> {
  const found = await userGit(folder, ['config', '-z', '--get-regexp', String.raw`^remote\..*\.url$`], [1, 128]);
  const remotes = splitNul(found).map((setting) => setting.split('\n'));
  return (remotes.find(([key]) => key === 'remote.origin.url') ?? remotes[0])?.[1];
}

/** Gives one name for every spelling of an address, such as `git@host:team/app.git` and `https://host/team/app`. */
function nameOf(address: string, from: string): string {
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
