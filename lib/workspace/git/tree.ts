import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { hashOf } from '../../common/hash.js';
import type { Disk } from '../disk/disk.js';
import { outermost } from '../disk/inventory.js';
import { removeTree, scan } from '../disk/scan.js';
import type { Workspace } from '../disk/workspace.js';
import type { Changes } from '../draft.js';
import { type Base, IDENTITY, indexInfo } from './base.js';
import { BINARY_DIFF, patchFrom } from './diff.js';
import { gitScript } from './git.js';
import { hasLooseObject, storeBlobs, storeObject } from './store.js';

// Turns a draft into a git tree, in the store or in a workspace.

const WRITE_TREE = `
# The base's index is made once. Git replaces an index and never writes into it, so a hard link is as good as a copy.
if ! ln "index-$1" "$GIT_INDEX_FILE" 2>/dev/null; then
  git read-tree "$1"
  ln "$GIT_INDEX_FILE" "index-$1" 2>/dev/null || true
fi
# After a failure it is made anew, in case it was the cause.
trap '[ $? = 0 ] || rm -f "index-$1"' EXIT
# Git skips a name that it refuses, with a warning. The tree would then lack a file that the checks had.
refused=$(git update-index -z --index-info 2>&1) && [ -z "$refused" ] || { echo "$refused" >&2; exit 1; }
tree=$(git write-tree)
echo "$tree"
git "\${@:2}" "$1" "$tree"`;

/** Cached, because the gate, each reviewer and the delivery ask for the same tree. */
const recentTrees = new LRUCache<string, string>({ max: 1000 });

/** Puts a draft in the store. Its name is git's hash of its tree, so the delivered commit shows it too. */
export async function writeTree(disk: Disk, base: Base, changes: Changes): Promise<{ tree: string; patch: Buffer }> {
  if (changes.files.length === 0) return { tree: base.tree, patch: Buffer.alloc(0) };
  await storeBlobs(base.store, changes);
  const input = indexInfo(base.store, changes.files);
  const output = await disk.withScratch((dir) => {
    const env = { GIT_INDEX_FILE: join(dir, 'index') };
    return gitScript(WRITE_TREE, [base.tree, ...BINARY_DIFF], { cwd: base.store.dir, input, env });
  });
  const newline = output.indexOf('\n');
  const tree = output.subarray(0, newline).toString();
  recentTrees.set(keyOf(base, changes), tree);
  return { tree, patch: await patchFrom(base.store.dir, base.tree, tree, output.subarray(newline + 1)) };
}

/** As `writeTree`, for a caller that needs no patch. */
export async function treeOf(disk: Disk, base: Base, changes: Changes): Promise<string> {
  const known = recentTrees.get(keyOf(base, changes));
  // The store is a cache, and may have been made anew since.
  return known && hasLooseObject(base.store, known) ? known : (await writeTree(disk, base, changes)).tree;
}

function keyOf(base: Base, { files }: Changes): string {
  return hashOf(base.tree, indexInfo(base.store, files));
}

// Entries go into the index by hash, so git reads no file of the tree, and ignore files have no effect.
const INDEX = `
git update-index -z --index-info
exec git write-tree`;

/** Makes the draft the index and the only commit of a clean workspace, for checks that ask git. */
export async function commitDraft(base: Base, workspace: Workspace, changes: Changes): Promise<void> {
  if (changes.files.length === 0) return;
  if (workspace.template.dir !== base.template.dir) await clearAdditions(base, workspace);
  const own = { dir: join(workspace.root, '.git'), format: base.store.format };
  await storeBlobs(own, changes);
  const input = indexInfo(own, changes.files);
  const tree = await gitScript(INDEX, [], { cwd: workspace.root, input, env: { GIT_DIR: own.dir } });
  const who = `${IDENTITY.GIT_AUTHOR_NAME} <${IDENTITY.GIT_AUTHOR_EMAIL}> ${Math.floor(Date.now() / 1000)} +0000`;
  const commit = `tree ${tree.toString()}author ${who}\ncommitter ${who}\n\nDraft\n`;
  await workspace.put('.git/refs/heads/main', Buffer.from(`${storeObject(own, 'commit', Buffer.from(commit))}\n`));
}

/** What `setup` changed in .git has been undone, but a hook that it added would run here, outside the sandbox. */
async function clearAdditions(base: Base, workspace: Workspace): Promise<void> {
  const ours = await scan(base.template.dir, ['work/.git']);
  const added = [...(await scan(workspace.dir, ['work/.git']))].filter(([path]) => !ours.has(path));
  for (const path of outermost(new Map(added))) await removeTree(join(workspace.dir, path));
}
