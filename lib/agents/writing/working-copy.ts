import { lstatSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { MIB } from '../../common/limits.js';
import { isWithin } from '../../common/paths.js';
import type { Harness, Log } from '../../judging/gate/harness.js';
import { prepare } from '../../judging/gate/prepare.js';
import { isTracked } from '../../judging/gate/rebuild.js';
import { applyBuild, type Build, type Tree } from '../../judging/gate/run.js';
import { ignoredWorkIn } from '../../judging/paths/ignored.js';
import { runnablePart, sortWrite } from '../../judging/sort-write.js';
import type { Baselines } from '../../judging/verdicts/baseline.js';
import type { Differences } from '../../workspace/disk/inventory.js';
import { entryAt } from '../../workspace/disk/scan.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import { type Changes, type IgnoredWork, NO_CHANGES, type Permissions } from '../../workspace/draft.js';
import { snapshot } from '../../workspace/drafts/snapshot.js';
import { blobHash } from '../../workspace/git/store.js';
import { withoutCheckOutputs } from './check-outputs.js';

/** A writer's workspace: the base, what `setup` made, and the work so far. */
export interface WorkingCopy {
  workspace: Workspace;
  /** Whether `setup` makes a path, so that no draft may hold it. */
  isMadeBySetup(path: string): boolean;
  /** What the writer has made of the base. */
  read(differences: Differences): Promise<Work>;
}

export interface Work {
  changes: Changes;
  /** Some of the new files that are kept out as ignored or as built, and those that the changes need. */
  ignored: string[];
  ignoredWork: IgnoredWork[];
}

interface WorkingCopyOptions {
  start: Changes;
  /** What the work so far needs, and lacks. */
  ignoredWork: IgnoredWork[];
  permissions: Permissions;
  /** Without them, what the checks make stays in the work, and no check is run. */
  baselines?: () => Promise<Baselines>;
  loopId: string;
  log: Log;
}

export async function withWorkingCopy<T>(
  harness: Harness,
  options: WorkingCopyOptions,
  use: (workingCopy: WorkingCopy) => Promise<T>,
): Promise<T> {
  const { tree, made } = await treeFor(harness, options);
  const build = tree.build && withoutTrackedFiles(harness, tree.build);
  const rebuilt = (build?.outputs ?? []).flatMap(({ path }) => /^work\/(.*)/s.exec(path)?.[1] ?? []);
  const copies = new Set(tree.build?.copies.files.map(({ path }) => path));
  const isIn = (folders: string[], path: string): boolean =>
    folders.some((folder) => isWithin(path, folder)) && !harness.base.files.has(path) && !harness.paths.isOpened(path);
  // A new file among what `setup` makes stays in the write, so that the gate drops it and says so.
  const isFromSetup = (path: string, wasThere: boolean): boolean =>
    copies.has(path) || isIn(rebuilt, path) || (wasThere && isIn(made, path));
  const noWork = { reports: reportsOf(harness), isFromSetup };

  return harness.disk.withWorkspace(tree.template, async (workspace) => {
    if (build) await applyBuild(workspace, build);
    await workspace.apply(options.start);
    await hideFromGit(workspace, [...made, ...rebuilt]);
    const isMadeBySetup = (path: string): boolean => isIn([...made, ...rebuilt], path);
    const blobOf = (path: string): string | null => {
      const full = join(workspace.root, path);
      return entryAt(full)?.kind === 'file' && lstatSync(full).size <= MIB
        ? blobHash(harness.base.store, readFileSync(full))
        : null;
    };
    const read = async (differences: Differences): Promise<Work> => {
      const { changes: written, ignored: all } = await snapshot(harness, workspace.root, differences, noWork);
      const { changes, presumed } = options.baselines
        ? await withoutCheckOutputs(harness, written, await options.baselines(), options.permissions)
        : { changes: written, presumed: [] };
      const ignored = all.filter((path) => !CACHE.test(path) && !isMadeBySetup(path));
      const own = ignored.filter((path) => !/(^|\/)node_modules\//.test(path));
      const ignoredWork = ignoredWorkIn(harness.base, { changes, ignored: own, blobOf }, options.ignoredWork);
      const told = [...presumed.filter((path) => !CACHE.test(path)), ...ignored.filter((path) => !isOutput(path))];
      return { changes, ignored: told.slice(0, MAX_TOLD), ignoredWork };
    };
    return use({ workspace, isMadeBySetup, read });
  });
}

/** A tracked file that `setup` has rewritten would look like the writer's own change. */
function withoutTrackedFiles(harness: Harness, build: Build): Build {
  const removed = build.removed.filter((path) => !isTracked(harness, path));
  return { ...build, removed, outputs: build.outputs.filter(({ path }) => !isTracked(harness, path)) };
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

const CACHE =
  /(^|\/)(\.venv|\.tox|__pycache__|\.(\w+_)?cache|[^/]+\.egg-info|node_modules\/\.[^/]+)\/|\.(pyc|o|class)$/;
const OUTPUT =
  /(^|\/)(node_modules|\.nyc_output|coverage|htmlcov|dist|target|\.next|\.gradle)\/|(^|\/)\.(coverage|eslintcache)$|\.(tsbuildinfo|log)$/;
const AMONG_SOURCE = /(^|\/)(src|lib|tests?|__tests__|spec|fixtures)(\/|$)/;
const MAX_TOLD = 10;

/** `src/dist/a.js` and `test/fixture.log` only have the names of output. */
function isOutput(path: string): boolean {
  const found = OUTPUT.exec(path);
  return found !== null && !AMONG_SOURCE.test(path.slice(0, found.index));
}
