import { lstatSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { StepError } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import { hasUnreadableName } from '../common/paths.js';
import type { Differences } from '../disk/inventory.js';
import type { Listing } from '../disk/scan.js';
import type { Base } from '../git/base.js';
import { blobHash } from '../git/store.js';
import { leftovers } from '../paths/leftovers.js';
import type { Changes, FileChange, FileMode } from '../types/draft.js';
import { ignoredPaths, type Project, stillIgnored } from './ignore-rules.js';

/** Git refuses these names in a tree, in any letter case. */
const GIT_FOLDER = /(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)/i;

/** What a workspace may hold that is no part of the work. */
export interface NoWork {
  /** Globs from the root. */
  reports: string[];
  /** `wasThere` says whether the workspace began with a file at that path. */
  isFromSetup: (path: string, wasThere: boolean) => boolean;
}

/**
 * What a workspace holds that its base does not. The files are read directly: git never runs in a tree that an
 * agent has touched, so its .git, .gitignore and .gitattributes can hide nothing, and a nested repository is plain files.
 */
export async function snapshot(
  project: Project,
  root: string,
  { added, lost }: Differences,
  { reports, isFromSetup }: NoWork,
): Promise<{ changes: Changes; ignored: string[] }> {
  const { base } = project;
  const present = filesOf(added).filter((path) => !isFromSetup(path, lost.has(`work/${path}`)));
  const left = leftovers(base, present, reports);
  const work = present.filter((path) => !left.has(path));
  const readWithout = (ignored: Set<string>): Promise<Changes> => {
    const kept = new Set(work.filter((path) => !ignored.has(path)));
    return readChanges(base, root, [...filesOf(lost), ...present], (path) => kept.has(path));
  };

  const ignoredByBase = await ignoredPaths(base, work);
  const first = await readWithout(ignoredByBase);
  const ignored = await stillIgnored(project, first, ignoredByBase);
  const changes = ignored.size === ignoredByBase.size ? first : await readWithout(ignored);
  return { changes: await withUnreadableNames(base, changes, { added, lost }), ignored: [...ignored] };
}

/**
 * A change to a file whose name is not UTF-8 cannot be read.
 * It is listed all the same, so that the gate reports dropping it.
 */
async function withUnreadableNames(base: Base, changes: Changes, { added, lost }: Differences): Promise<Changes> {
  const inTree = [...added.keys(), ...lost.keys()].filter((path) => path.startsWith('work/') && !GIT_FOLDER.test(path));
  const named = new Set(inTree.filter(hasUnreadableName).map((path) => path.slice('work/'.length)));
  for (const { path } of changes.files) named.delete(path);
  for (const path of await ignoredPaths(base, [...named])) named.delete(path);
  return { ...changes, files: [...changes.files, ...[...named].map((path) => ({ path, file: null }))] };
}

function isFile(listing: Listing, path: string): boolean {
  const kind = listing.get(`work/${path}`)?.kind;
  return kind === 'file' || kind === 'link';
}

/** The files and links of a workspace's tree that are in a listing, relative to its root. */
export function filesOf(listing: Listing): string[] {
  const paths = [...listing.keys()]
    .filter((path) => path.startsWith('work/'))
    .map((path) => path.slice('work/'.length));
  return paths.filter((path) => isFile(listing, path) && !GIT_FOLDER.test(path));
}

/** Compares these paths under `root` with the base. One that does not `exist` is a deletion. */
export async function readChanges(
  base: Base,
  root: string,
  paths: string[],
  exists: (path: string) => boolean,
): Promise<Changes> {
  const files: FileChange[] = [];
  const blobs = new Map<string, Uint8Array>();
  let bytes = 0;
  // Synchronous calls are several times faster; the pauses keep heartbeats going.
  for (const [i, path] of [...new Set(paths)].toSorted().entries()) {
    if (i % 200 === 199) await setImmediate();
    const before = base.files.get(path);
    if (!exists(path)) {
      if (before) files.push({ path, file: null });
      continue;
    }
    const full = join(root, path);
    const stats = lstatSync(full);
    if (bytes + stats.size > LIMITS.draftBytes) throw tooLarge(`${LIMITS.draftBytes / MIB} MiB of changed files`, path);
    const mode = modeOf(stats);
    const content = stats.isSymbolicLink() ? readlinkSync(full, 'buffer') : readFileSync(full);
    const blob = blobHash(base.store, content);
    if (before?.blob === blob && before.mode === mode) continue;
    bytes += content.length;
    blobs.set(blob, content);
    files.push({ path, file: { mode, blob } });
    if (files.length > LIMITS.draftFiles) break;
  }
  if (files.length > LIMITS.draftFiles) throw tooLarge(`${LIMITS.draftFiles} changed files`, files.at(-1)?.path ?? '');
  return { files, blobs };
}

function modeOf(stats: Stats): FileMode {
  if (stats.isSymbolicLink()) return '120000';
  return stats.mode & 0o100 ? '100755' : '100644';
}

function tooLarge(limit: string, path: string): StepError {
  const advice = 'If they are generated, ignore them in the base; otherwise split the task.';
  return new StepError({ kind: 'person' }, `The draft is over the limit of ${limit}. ${advice}`, `Reached at ${path}`);
}
