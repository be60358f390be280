import { git, type GitOptions } from '../git/git.js';
import { sha256 } from '../sha256.js';

/**
 * Stands for all that the history went through on its way from `base` to a `tree`, as far as `commit`. Undefined where
 * it went straight there. A commit that comes back to an approved tree has gone through more than the judges saw.
 */
export async function treesBetween(
  history: GitOptions,
  { base, commit, tree }: { base: string; commit: string; tree: string },
): Promise<string | undefined> {
  const ends = ['', tree, await git(['rev-parse', `${base}^{tree}`], history)];
  const trees = [...new Set(await treesSince(history, base, commit))].filter((one) => !ends.includes(one)).toSorted();
  return trees.length > 0 ? sha256(trees.join('\n')) : undefined;
}

/** Whether a commit's line had its tree before, and then another. */
export async function comesBackTo(
  history: GitOptions,
  { base, commit, tree }: { base: string; commit: string; tree: string },
): Promise<boolean> {
  const trees = await treesSince(history, base, commit, '--first-parent');
  const lastOther = trees.findIndex((one) => one !== tree);
  return lastOther !== -1 && trees.includes(tree, lastOther);
}

/** Newest first. */
async function treesSince(history: GitOptions, base: string, commit: string, ...options: string[]): Promise<string[]> {
  return (
    await git(['log', '--no-show-signature', '--format=%T', ...options, `${base}..${commit}`, '--'], history)
  ).split('\n');
}
