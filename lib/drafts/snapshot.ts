import { lstatSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { StepError } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import { ancestors } from '../common/paths.js';
import type { Listing } from '../disk/scan.js';
import type { Differences } from '../disk/workspace.js';
import type { Base } from '../git/base.js';
import { git, splitNul } from '../git/git.js';
import { blobHash } from '../git/store.js';
import { leftovers } from '../paths/leftovers.js';
import type { Changes, FileChange, FileMode } from '../types/draft.js';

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
 * agent has touched, so its .git, .gitignore and .gitattributes have no say, and a nested repository is plain files.
 */
export async function snapshot(
  base: Base,
  root: string,
  { added, lost }: Differences,
  { reports, isFromSetup }: NoWork,
): Promise<{ changes: Changes; ignored: string[] }> {
  const present = filesOf(added).filter((path) => !isFromSetup(path, lost.has(`work/${path}`)));
  const left = leftovers(base, present, reports);
  const ignored = await ignoredPaths(
    base,
    present.filter((path) => !left.has(path)),
  );
  const kept = new Set(present.filter((path) => !left.has(path) && !ignored.has(path)));
  const changes = await readChanges(base, root, [...filesOf(lost), ...present], (path) => kept.has(path));
  return { changes, ignored: [...ignored] };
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

/** Those of the paths that are new, and that the base's own ignore files exclude. */
export async function ignoredPaths(base: Base, paths: string[]): Promise<Set<string>> {
  // Git refuses to look beyond what is a link in the base.
  const asked = paths.filter((path) => ![path, ...ancestors(path)].some((known) => base.files.has(known)));
  if (asked.length === 0) return new Set();
  const found = await git(['check-ignore', '--no-index', '-z', '--stdin'], {
    cwd: join(base.template.dir, 'work'),
    input: asked.map((path) => `./${path}\0`).join(''),
    allow: [1],
  });
  return new Set(splitNul(found).map((path) => path.slice('./'.length)));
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
    const mode: FileMode = stats.isSymbolicLink() ? '120000' : stats.mode & 0o100 ? '100755' : '100644';
    const content = stats.isSymbolicLink() ? readlinkSync(full, 'buffer') : readFileSync(full);
    const blob = blobHash(base.store, content);
    if (before?.blob === blob && before.mode === mode) continue;
    bytes += content.length;
    blobs.set(blob, content);
    if (files.push({ path, file: { mode, blob } }) > LIMITS.draftFiles) break;
  }
  if (files.length > LIMITS.draftFiles) throw tooLarge(`${LIMITS.draftFiles} changed files`, files.at(-1)?.path ?? '');
  return { files, blobs };
}

function tooLarge(limit: string, path: string): StepError {
  const advice = 'If they are generated, ignore them in the base; otherwise split the task.';
  return new StepError({ kind: 'person' }, `The draft is over the limit of ${limit}. ${advice}`, `Reached at ${path}`);
}
