import { git, splitNul } from './git.js';

/** How many lines a patch adds and removes, by path. A binary file has no entry. */
export async function lineCounts(patch: Buffer): Promise<Map<string, { added: number; removed: number }>> {
  if (patch.length === 0) return new Map();
  const rows = splitNul(await git(['apply', '--numstat', '-z'], { cwd: '/', input: patch }));
  const counted = rows.map((row) => /^(\d+)\t(\d+)\t(.+)$/s.exec(row)).filter((match) => match !== null);
  return new Map(
    counted.map(([, added, removed, path = '']) => [path, { added: Number(added), removed: Number(removed) }]),
  );
}
