import { existsSync } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { git, gitBytes, type GitOptions, splitNul } from './git.js';
import { userGit } from './repository.js';
import { ALWAYS_IGNORED } from './store.js';

export interface Staged {
  tree: string;
  /** How to run git so that it finds that tree. */
  options: GitOptions;
  /** Untracked folders that are repositories of their own, and are left out. */
  nested: string[];
}

const OWN_INDEX = ['-c', 'core.splitIndex=false', '-c', 'core.safecrlf=false'];

/**
 * The tree that `git add -A` would make.
 * The index and the new objects go to `scratch`, so the checkout is untouched.
 */
export async function stageWorkingTree(location: string, scratch: string): Promise<Staged> {
  const own = await userGit(location, ['rev-parse', '--git-path', 'index', '--git-path', 'objects']);
  const [index = '', objects = ''] = own.split('\n').map((path) => resolve(location, path));
  const env = { GIT_INDEX_FILE: join(scratch, 'index'), GIT_OBJECT_DIRECTORY: join(scratch, 'objects') };
  await mkdir(join(scratch, 'objects/info'), { recursive: true });
  await writeFile(join(scratch, 'objects/info/alternates'), objects);
  // The copy keeps its time, because git compares it with each entry's to find edits that the index may have missed.
  if (existsSync(index)) await cp(index, env.GIT_INDEX_FILE, { preserveTimestamps: true });

  const options = { cwd: location, env, asUser: true };
  const excluded = ALWAYS_IGNORED.map((name) => `--exclude=${name}`);
  const listing = await gitBytes(['ls-files', '-z', '-m', '-d', '-o', '--exclude-standard', ...excluded], options);
  await git([...OWN_INDEX, 'update-index', '-z', '--add', '--remove', '--replace', '--stdin'], {
    ...options,
    input: listing,
  });
  const nested = splitNul(listing).filter((path) => path.endsWith('/'));
  return { tree: await git([...OWN_INDEX, 'write-tree'], options), options, nested };
}
