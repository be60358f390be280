import { lstatSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { StepError } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { ancestors, hasUnreadableName } from '../../common/paths.js';
import type { Paths } from '../../judging/paths/kinds.js';
import { leftovers } from '../../judging/paths/names.js';
import type { Disk } from '../disk/disk.js';
import type { Differences } from '../disk/inventory.js';
import type { Listing } from '../disk/scan.js';
import { type Changes, contentOf, type FileChange, type FileMode } from '../draft.js';
import { type Base, textInBase } from '../git/base.js';
import { git, splitNul } from '../git/git.js';
import { blobHash } from '../git/store.js';

/** Git refuses these names in a tree, in any letter case. */
const GIT_FOLDER = /(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)/i;

/** What a workspace may hold that is no part of the work. */
interface NoWork {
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

interface Project {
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
async function stillIgnored(project: Project, draft: Changes, ignored: Set<string>): Promise<Set<string>> {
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
