import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../client/index.js';
import { git, splitNul } from '../../lib/git/git.js';

export interface Commit {
  hash: string;
  /** The first parent. */
  parent: string;
  message: string;
}

export async function resolveCommit(repo: string, ref: string): Promise<string> {
  if (!existsSync(repo)) throw new InputError(`There is no folder ${repo}. Give --repo the path of a repository.`);
  try {
    return await git(['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`], { cwd: repo, asUser: true });
  } catch (error) {
    throw new InputError(`${repo} is not a repository with the commit "${ref}".`, { cause: error });
  }
}

/** Loops deliver branches, so they get a repository of their own. Gives its path. */
export async function cloneInto(folder: string, repo: string, head: string): Promise<string> {
  const clone = join(folder, 'clone.git');
  const format = await git(['rev-parse', '--show-object-format'], { cwd: repo, asUser: true });
  await git(['init', '--bare', '--initial-branch=main', `--object-format=${format}`, clone], { cwd: folder });
  // Fetched by its hash, since `git clone` takes only what the branches hold.
  const root = await git(['rev-parse', '--absolute-git-dir'], { cwd: repo, asUser: true });
  await git(['fetch', '--no-tags', '--update-shallow', root, `${head}:refs/heads/main`], { cwd: clone, asUser: true });
  await git(['config', 'user.name', 'Owner'], { cwd: clone });
  await git(['config', 'user.email', 'owner@example.com'], { cwd: clone });
  return clone;
}

/** Newest first. Of the last `count`, a commit that has no parent or changes nothing is left out. */
export async function lastCommits(clone: string, head: string, count: number): Promise<Commit[]> {
  const log = await git(['log', '-z', '--first-parent', `--max-count=${count}`, '--format=%H %P%n%B', head], {
    cwd: clone,
  });
  const commits: Commit[] = [];
  for (const entry of splitNul(log)) {
    const [hashes = '', ...lines] = entry.split('\n');
    const [hash = '', parent] = hashes.split(' ');
    if (!parent) continue;
    const changed = await pathsBetween(clone, parent, hash);
    if (changed.length > 0) commits.push({ hash, parent, message: lines.join('\n').trim() });
  }
  return commits;
}

/** The paths whose content or mode differs between two commits. */
export async function pathsBetween(clone: string, from: string, to: string): Promise<string[]> {
  return splitNul(await git(['diff-tree', '-r', '-z', '--name-only', from, to], { cwd: clone }));
}
