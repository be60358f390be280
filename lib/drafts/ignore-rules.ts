import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { ancestors } from '../common/paths.js';
import type { Disk } from '../disk/disk.js';
import { type Base, textInBase } from '../git/base.js';
import { git, splitNul } from '../git/git.js';
import type { Paths } from '../paths/kinds.js';
import { type Changes, contentOf } from '../types/draft.js';

export interface Project {
  base: Base;
  disk: Disk;
  paths: Pick<Paths, 'kindOf'>;
}

/** Those of the paths that are new, and that the base's own ignore files exclude. */
export function ignoredPaths(base: Base, paths: string[]): Promise<Set<string>> {
  // Paths below a file or link of the base are not asked about, because `git check-ignore` refuses a path behind a
  // link.
  const asked = paths.filter((path) => ![path, ...ancestors(path)].some((known) => base.files.has(known)));
  return checkIgnore(base, join(base.template.dir, 'work'), asked);
}

/**
 * Those of the `ignored` paths that a draft's ignore files exclude too.
 * A draft can let a file in, but keep none out.
 */
export async function stillIgnored(project: Project, draft: Changes, ignored: Set<string>): Promise<Set<string>> {
  const { base, disk, paths } = project;
  const changed = draft.files.filter(({ path }) => isIgnoreFile(path) && paths.kindOf(path).kind !== 'locked');
  if (changed.length === 0) return ignored;

  const rules = new Map<string, string | Uint8Array>();
  for (const path of base.files.keys()) if (isIgnoreFile(path)) rules.set(path, textInBase(base, path));
  for (const { path, file } of changed) rules.set(path, file ? contentOf(draft, file.blob) : '');
  // A folder that holds only the rules, since git never runs in an agent's tree.
  return disk.withScratch(async (dir) => {
    for (const [path, content] of rules) {
      await mkdir(dirname(join(dir, path)), { recursive: true });
      await writeFile(join(dir, path), content);
    }
    return checkIgnore(base, dir, [...ignored]);
  });
}

function isIgnoreFile(path: string): boolean {
  return posix.basename(path) === '.gitignore';
}

async function checkIgnore(base: Base, tree: string, paths: string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const found = await git(['check-ignore', '--no-index', '-z', '--stdin'], {
    cwd: tree,
    env: { GIT_DIR: join(base.template.dir, 'work/.git'), GIT_WORK_TREE: tree },
    input: paths.map((path) => `./${path}\0`).join(''),
    allow: [1],
  });
  return new Set(splitNul(found).map((path) => path.slice('./'.length)));
}
