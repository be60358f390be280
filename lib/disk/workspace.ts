import { existsSync } from 'node:fs';
import { cp, lstat, mkdir, rm, rmdir, symlink, utimes, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { StepError } from '../common/errors.js';
import { ancestors, hasUnreadableName } from '../common/paths.js';
import { type Changes, contentOf, type FileMode } from '../types/draft.js';
import {
  changedIn,
  copyTree,
  type Entry,
  entryAt,
  identityOf,
  type Listing,
  makeFoldersAbove,
  removeTree,
  scan,
} from './scan.js';

/** A folder that never changes, from which workspaces are copied: a base, or a base after `setup`. */
export interface Template {
  dir: string;
  /** Set where its files name the one path at which they work. */
  pinnedTo: string | null;
}

export const TEMPLATE_PARTS = ['work', 'home', 'tmp'];

/** A file beside the parts, which no sandboxed command can reach. It is gone only if the workspace was deleted. */
const WITNESS = 'witness';
const WIPED_OUT =
  'The workspace was deleted while it was in use, or its files were. That is no verdict, and the step starts again. ' +
  'A task that replaces every file has to keep one, such as the README.';
const SETTLE_MS = 50;
/** Past this, a fresh copy of the whole template is faster than bringing entries back one by one. */
const MAX_RESTORED = 1000;

export interface Differences {
  added: Listing;
  lost: Listing;
}

/** A copy of a template that remembers how it was, and so can be put back at the cost of what changed. */
export class Workspace {
  readonly root: string;
  readonly home: string;
  readonly tmp: string;
  private last: Differences | null = null;

  private constructor(
    readonly dir: string,
    readonly template: Template,
    private readonly clean: Listing,
  ) {
    this.root = join(dir, 'work');
    this.home = join(dir, 'home');
    this.tmp = join(dir, 'tmp');
  }

  static async create(dir: string, template: Template): Promise<Workspace> {
    await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
    await removeTree(dir);
    await copyTree(template.dir, dir);
    await writeFile(join(dir, WITNESS), '');
    // A cleaner that goes by age takes it before any other file.
    await utimes(join(dir, WITNESS), 0, 0);
    return new Workspace(dir, template, await scan(dir, TEMPLATE_PARTS));
  }

  /** What differs from the template, relative to `dir`. A replaced entry is both `added` and `lost`. */
  async differences(): Promise<Differences> {
    const now = await this.scanSince(this.clean, TEMPLATE_PARTS);
    return { added: changedIn(now, this.clean), lost: changedIn(this.clean, now) };
  }

  /** Lists these parts. What is gone since `before` was removed by the borrower, or else this throws. */
  async scanSince(before: Listing, parts: string[]): Promise<Listing> {
    const countGone = (now: Listing): number => [...before.keys()].filter((path) => !now.has(path)).length;
    let now = await scan(this.dir, parts);
    // A deletion that is still under way may not have reached the witness yet.
    for (let gone = 0; countGone(now) > gone; now = await scan(this.dir, parts)) {
      gone = countGone(now);
      await sleep(SETTLE_MS);
    }
    this.assertWhole();
    if (countGone(now) > 0 && isWipedOut(this.clean, now)) throw new StepError({ kind: 'retry' }, WIPED_OUT, this.dir);
    return now;
  }

  assertWhole(): void {
    if (existsSync(join(this.dir, WITNESS))) return;
    const message = 'The workspace was deleted while it was in use. That is no verdict, and the step starts again.';
    throw new StepError({ kind: 'retry' }, message, this.dir);
  }

  /** For a borrower that has finished changing it. The next reset then needs no scan of its own. */
  async finalDifferences(): Promise<Differences> {
    return (this.last = await this.differences());
  }

  async reset(): Promise<void> {
    this.assertWhole();
    const { added, lost } = this.last ?? (await this.differences());
    this.last = null;
    if ([...added.keys()].some(hasUnreadableName)) throw new Error('A file name is not UTF-8.');
    if (lost.size > MAX_RESTORED) throw new Error('Too much has changed to put it back.');
    for (const path of outermost(added)) await removeTree(join(this.dir, path));
    await this.restore(outermost(lost));
  }

  /** Brings back entries of the template, given relative to `dir`. */
  async restore(paths: string[]): Promise<void> {
    const faithfully = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true };
    for (const path of paths) {
      await removeTree(join(this.dir, path));
      await cp(join(this.template.dir, path), join(this.dir, path), faithfully);
    }
    await scan(this.dir, paths, this.clean);
  }

  async apply(changes: Changes): Promise<void> {
    for (const { path, file } of changes.files) if (!file) await this.remove(path);
    for (const { path, file } of changes.files)
      if (file) await this.put(path, contentOf(changes, file.blob), file.mode);
  }

  /** Writes a file of the tree, replacing whatever is in the way and never following a link. */
  async put(path: string, content: Uint8Array, mode: FileMode = '100644'): Promise<void> {
    await makeFoldersAbove(this.root, path);
    const full = join(this.root, path);
    const before = await lstat(full).catch(() => null);
    if (before) await removeTree(full);
    if (mode === '120000') return symlink(Buffer.from(content), full);
    await writeFile(full, content, { mode: mode === '100755' ? 0o755 : 0o644 });
    // Python trusts its bytecode where the source has the same size and the same second.
    const nextSecond = Math.floor((before?.mtimeMs ?? 0) / 1000) + 1;
    if (Date.now() < nextSecond * 1000) await utimes(full, nextSecond, nextSecond);
  }

  /** Copies a file or a folder to a path of the tree that is free. */
  async copyIn(from: string, path: string): Promise<void> {
    await makeFoldersAbove(this.root, path);
    await copyTree(from, join(this.root, path));
  }

  /** For a path that a scan has just found, and so leads through no link. */
  async unlink(path: string): Promise<void> {
    await rm(join(this.root, path), { force: true });
  }

  /** Removes a path of the tree, and the folders that this leaves empty, as git would. */
  async remove(path: string): Promise<void> {
    const folders = ancestors(path).map((name) => join(this.root, name));
    if (folders.some((folder) => entryAt(folder)?.kind !== 'folder')) return;
    await removeTree(join(this.root, path));
    for (const folder of folders.toReversed()) await rmdir(folder).catch(() => undefined);
  }
}

export function outermost(listing: Listing): string[] {
  return [...listing.keys()].filter((path) => !listing.has(dirname(path)));
}

/** Whether the tree looks as after `rm -r *`: most files are gone, and none is left as it was, at its place or another. */
function isWipedOut(clean: Listing, now: Listing): boolean {
  const filesIn = (listing: Listing): [string, Entry][] =>
    [...listing].filter(([path, { kind }]) => kind === 'file' && /^work\/[^.]/.test(path));
  const left = new Set(filesIn(now).map(([, entry]) => identityOf(entry)));
  const before = filesIn(clean);
  if (before.some(([, entry]) => left.has(identityOf(entry)))) return false;
  const gone = before.filter(([path]) => !now.has(path));
  return gone.length > Math.max(1, before.length / 2);
}
