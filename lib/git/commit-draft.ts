import { join } from 'node:path';
import { outermost } from '../disk/inventory.js';
import { removeTree, scan } from '../disk/scan.js';
import type { Workspace } from '../disk/workspace.js';
import { type Changes, contentOf } from '../types/draft.js';
import { type Base, IDENTITY, indexInfo } from './base.js';
import { gitScript } from './git.js';
import { storeBlob } from './store.js';

// Entries go into the index by hash, so git reads no file of the tree, and ignore files have no effect.
const COMMIT = `
git update-index -z --index-info
tree=$(git write-tree)
git update-ref HEAD "$(git commit-tree -m Draft "$tree")"`;

/** Makes the draft the index and the only commit of a clean workspace, for checks that ask git. */
export async function commitDraft(base: Base, workspace: Workspace, changes: Changes): Promise<void> {
  if (changes.files.length === 0) return;
  if (workspace.template.dir !== base.template.dir) await clearAdditions(base, workspace);
  const own = { dir: join(workspace.root, '.git'), format: base.store.format };
  for (const { file } of changes.files) if (file) await storeBlob(own, contentOf(changes, file.blob));
  const env = { ...IDENTITY, GIT_DIR: own.dir };
  await gitScript(COMMIT, [], { cwd: workspace.root, input: indexInfo(own, changes.files), env });
}

/** What `setup` changed in .git has been undone, but a hook that it added would run here, outside the sandbox. */
async function clearAdditions(base: Base, workspace: Workspace): Promise<void> {
  const ours = await scan(base.template.dir, ['work/.git']);
  const added = [...(await scan(workspace.dir, ['work/.git']))].filter(([path]) => !ours.has(path));
  for (const path of outermost(new Map(added))) await removeTree(join(workspace.dir, path));
}
