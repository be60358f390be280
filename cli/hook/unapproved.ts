import { isAncestor, userGit } from '../../lib/workspace/git/repository.js';

// Work that no review has approved. The base of a later review must not move past it.

export interface Unapproved {
  /** The last commit before it. */
  base: string;
  head: string;
  /** Empty where HEAD was detached. */
  branch: string;
}

/** Those of which `commit` may hold a part: it shares a commit with them, or is the tip of their `branch`, however rewritten. */
export async function heldBy(root: string, all: Unapproved[], commit: string, branch?: string): Promise<Unapproved[]> {
  const held: Unapproved[] = [];
  for (const work of all) {
    const shared = await userGit(root, ['merge-base', work.head, commit], [1, 128]);
    if (work.branch === branch || (shared && !(await isAncestor({ cwd: root, asUser: true }, shared, work.base))))
      held.push(work);
  }
  return held;
}

/** Each local branch's last commit. */
export async function tipsOf(root: string): Promise<Record<string, string>> {
  const listing = await userGit(root, ['for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads']);
  return Object.fromEntries(listing.split('\n').flatMap((line) => (line ? [line.split(' ')] : [])));
}

export async function worktreesOf(root: string): Promise<string[]> {
  const listing = await userGit(root, ['worktree', 'list', '--porcelain']);
  return [...listing.matchAll(/^worktree (.+)$/gm)].map(([, path = '']) => path);
}
