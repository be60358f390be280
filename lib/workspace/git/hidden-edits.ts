import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../common/errors.js';
import { some } from '../../common/text.js';
import type { Disk } from '../disk/disk.js';
import { git, gitBytes, splitNul, SUBMODULE_MODE } from './git.js';
import { userGit } from './repository.js';

// Edits that git does not report, because their files are marked assume-unchanged or skip-worktree.

const NO_MARKS = ['ignoreStat', 'sparseCheckout', 'splitIndex', 'fsmonitor'].flatMap((key) => [
  '-c',
  `core.${key}=false`,
]);

export async function hiddenEdits(disk: Disk, root: string): Promise<string[]> {
  const inRoot = { cwd: root, asUser: true };
  // One character a byte, since a name need not be UTF-8.
  const entries = splitNul((await gitBytes(['ls-files', '-z', '-v', '-s'], inRoot)).toString('latin1'));
  const marked = entries.filter((entry) => /^[hsS]/.test(entry) && !entry.startsWith(SUBMODULE_MODE, 2));
  if (marked.length === 0) return [];
  const isSparse = (await userGit(root, ['config', '--bool', 'core.sparseCheckout'], [1])) === 'true';
  const isLeftOut = (entry: string): boolean =>
    isSparse && /^s/i.test(entry) && !isThere(root, entry.slice(entry.indexOf('\t') + 1));
  const lines = marked.filter((entry) => !isLeftOut(entry)).map((entry) => `${entry.slice(2)}\0`);
  return disk.withScratch(async (scratch) => {
    const options = { ...inRoot, env: { GIT_INDEX_FILE: join(scratch, 'index') } };
    const input = Buffer.from(lines.join(''), 'latin1');
    await git([...NO_MARKS, 'update-index', '-z', '--index-info'], { ...options, input });
    return splitNul(await git([...NO_MARKS, 'ls-files', '-z', '-m'], options));
  });
}

function isThere(root: string, bytes: string): boolean {
  try {
    return Boolean(lstatSync(Buffer.concat([Buffer.from(`${root}/`), Buffer.from(bytes, 'latin1')])));
  } catch {
    return false;
  }
}

/** Such an edit may be a private setting, which no model may see, or a part of the work, which a verdict must cover. */
export async function assertNoHiddenEdits(disk: Disk, root: string): Promise<void> {
  const paths = await hiddenEdits(disk, root);
  if (paths.length > 0)
    throw new InputError(
      `Git is told to overlook the edits to ${some(paths)}, so no verdict would cover them. If they are part of the work, run \`git update-index --no-assume-unchanged FILE\`, or the same with --no-skip-worktree. If they are private, commit the work and review HEAD.`,
    );
}
