// Git merges files as they are stored.
// If one side adds a filter such as git-crypt's, the other side's files stay plain text.
import { join } from 'node:path';
import { some } from '../common/text.js';
import type { Disk } from '../disk/disk.js';
import { parseAttributes } from '../git/converter.js';
import { git, type GitOptions, splitNul } from '../git/git.js';

export interface Merge {
  base: string;
  sides: [string, string];
  merged: string;
}

/** Why a merge would commit files unfiltered. Null if each side's files keep the filter that they were stored with. */
export async function whyUnfiltered(
  disk: Disk,
  history: GitOptions,
  { base, sides, merged }: Merge,
): Promise<string | null> {
  const changed = async (...what: string[]): Promise<string[]> =>
    splitNul(await git(['diff-tree', '-r', '-z', '--name-only', '--no-renames', ...what], history));
  if ((await changed(...sides, '--', ':(top,glob)**/.gitattributes')).length === 0) return null;

  const affected = new Set<string>();
  for (const side of sides) {
    const paths = await changed('--diff-filter=d', base, side);
    const [before, after] = [
      await filtersOf(disk, history, side, paths),
      await filtersOf(disk, history, merged, paths),
    ];
    for (const [i, path] of paths.entries()) if (before[i] !== after[i]) affected.add(path);
  }
  if (affected.size === 0) return null;
  return `In the merge, .gitattributes gives another git filter to ${some([...affected])}, and nothing is committed unfiltered.`;
}

/** The filter of each path, by the attributes of a tree. */
function filtersOf(disk: Disk, history: GitOptions, tree: string, paths: string[]): Promise<string[]> {
  return disk.withScratch(async (scratch) => {
    const options = { ...history, env: { ...history.env, GIT_INDEX_FILE: join(scratch, 'index') } };
    await git(['-c', 'core.splitIndex=false', 'read-tree', '--no-sparse-checkout', tree], options);
    const input = paths.map((path) => `${path}\0`).join('');
    const output = await git(['check-attr', '--cached', '-a', '-z', '--stdin'], { ...options, input });
    const attributes = parseAttributes(output);
    return paths.map((path) => attributes.get(path)?.get('filter') ?? '');
  });
}
