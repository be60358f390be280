import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gitBytes } from '../../lib/git/git.js';
import type { Commit } from './history.js';

const EXIT_GIVE_UP = 76;

/**
 * Gives a `command:` writer that makes exactly this commit's change. The sandbox hides the repository but shows a
 * script that is run by its absolute path, so the patch travels inside the script.
 */
export async function writerOf(folder: string, clone: string, { parent, hash }: Commit): Promise<string> {
  const patch = await gitBytes(['diff-tree', '--patch', '--binary', parent, hash], { cwd: clone });
  const script = [
    // A patch that does not apply never will, so the writer gives up and is not tried again.
    `base64 --decode <<'END-OF-PATCH' | git apply --whitespace=nowarn 2>&1 || exit ${EXIT_GIVE_UP}`,
    patch.toString('base64'),
    'END-OF-PATCH',
  ];
  const path = join(folder, 'writer.sh');
  await writeFile(path, `${script.join('\n')}\n`);
  return `command:bash '${path}'`;
}
