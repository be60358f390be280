import { git, type GitOptions } from '../git/git.js';
import { sha256 } from '../sha256.js';

/**
 * A hash of the trees in `base..commit`, other than the base's and `tree`. Undefined if there are none.
 * It tells the history that was judged from one that made other changes and then came back to the same tree.
 */
export async function treesBetween(
  history: GitOptions,
  { base, commit, tree }: { base: string; commit: string; tree: string },
): Promise<string | undefined> {
  const ends = ['', tree, await git(['rev-parse', `${base}^{tree}`], history)];
  const trees = [...new Set(await treesSince(history, base, commit))].filter((one) => !ends.includes(one)).toSorted();
  return trees.length > 0 ? sha256(trees.join('\n')) : undefined;
}

/** Whether the commit's first parents had this tree earlier, and another tree in between. */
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
