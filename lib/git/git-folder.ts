import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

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
