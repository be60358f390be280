import { posix } from 'node:path';
import { isWithin } from '../common/paths.js';
import type { Differences } from '../disk/inventory.js';
import type { Workspace } from '../disk/workspace.js';
import { snapshot } from '../drafts/snapshot.js';
import { prepare } from '../gate/prepare.js';
import { applyBuild, type Tree } from '../gate/run.js';
import type { Harness, Log } from '../gate/testbed.js';
import { runnablePart, sortWrite } from '../judges/sort-write.js';
import { type Changes, NO_CHANGES, type Permissions } from '../types/draft.js';

/** A writer's workspace: the base, what `setup` made, and the work so far. */
export interface WorkingCopy {
  workspace: Workspace;
  /** Whether `setup` makes a path, so that no draft may hold it. */
  isMadeBySetup(path: string): boolean;
  /** What the writer has made of the base. `ignored` are new files that the base's ignore rules keep out. */
  read(differences: Differences): Promise<{ changes: Changes; ignored: string[] }>;
}

export interface WorkingCopyOptions {
  start: Changes;
  permissions: Permissions;
  loopId: string;
  log: Log;
}

export async function withWorkingCopy<T>(
  harness: Harness,
  options: WorkingCopyOptions,
  use: (workingCopy: WorkingCopy) => Promise<T>,
): Promise<T> {
  const { tree, made } = await treeFor(harness, options);
  const rebuilt = tree.build?.outputs.map(({ path }) => path) ?? [];
  const copies = new Set(tree.build?.copies.files.map(({ path }) => path));
  const isIn = (folders: string[], path: string): boolean =>
    folders.some((folder) => isWithin(path, folder)) && !harness.base.files.has(path) && !harness.paths.isOpened(path);
  // A new file among what `setup` makes stays in the write, so that the gate drops it and says so.
  const isFromSetup = (path: string, wasThere: boolean): boolean =>
    copies.has(path) || isIn(rebuilt, path) || (wasThere && isIn(made, path));
  const noWork = { reports: reportsOf(harness), isFromSetup };

  return harness.disk.withWorkspace(tree.template, async (workspace) => {
    if (tree.build) await applyBuild(workspace, tree.build);
    await workspace.apply(options.start);
    await hideFromGit(workspace, [...made, ...rebuilt]);
    return use({
      workspace,
      isMadeBySetup: (path) => isIn([...made, ...rebuilt], path),
      read: (differences) => snapshot(harness, workspace.root, differences, noWork),
    });
  });
}

/** Otherwise the writer's `git status` lists what `setup` made as its own work, and `git clean` deletes it. */
async function hideFromGit(workspace: Workspace, paths: string[]): Promise<void> {
  const patterns = paths.map((path) => `/${path.replace(/[*?[\\]/g, '\\$&')}\n`);
  if (patterns.length > 0) await workspace.put('.git/info/exclude', Buffer.from(patterns.join('')));
}

async function treeFor(harness: Harness, options: WorkingCopyOptions): Promise<{ tree: Tree; made: string[] }> {
  const shared = await setUpFor(harness, options);
  if (shared.tree.template.pinnedTo === null) return shared;
  // This `setup` works only at the path where it ran, and the gate needs that path. Run another for the writer.
  return setUpFor({ ...harness, setupOwner: options.loopId }, options);
}

/** If the work so far breaks `setup`, falls back to the base's, so that the writer can fix it. */
async function setUpFor(harness: Harness, options: WorkingCopyOptions): Promise<{ tree: Tree; made: string[] }> {
  const { start, permissions, log } = options;
  const soFar = runnablePart(sortWrite(harness, start, permissions));
  for (const changes of [soFar, NO_CHANGES]) {
    const prepared = await prepare(harness, changes, log);
    if (prepared.tree) return prepared;
  }
  return { tree: { template: harness.base.template, changes: NO_CHANGES }, made: [] };
}

/** Where the checks leave their reports, as does a writer that tries them. */
function reportsOf({ rubric, confinement }: Harness): string[] {
  return rubric.checks.flatMap(({ junit }) => (junit ? [posix.join(confinement.dir, junit)] : []));
}
