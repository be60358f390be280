import { git, splitNul } from './git.js';

export interface TreeEntry {
  mode: string;
  blob: string;
}

export const SUBMODULE_MODE = '160000';

export async function listTree(repository: string, treeish: string, asUser = false): Promise<Map<string, TreeEntry>> {
  const lines = splitNul(await git(['ls-tree', '-r', '-z', '--full-tree', treeish], { cwd: repository, asUser }));
  return new Map(
    lines.map((line) => {
      const tab = line.indexOf('\t');
      const [mode = '', , blob = ''] = line.slice(0, tab).split(' ');
      return [line.slice(tab + 1), { mode, blob }];
    }),
  );
}
