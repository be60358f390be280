import { cpSync, existsSync, lstatSync } from 'node:fs';
import { cp, lstat, mkdir, rename, rm, rmdir, symlink, utimes, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { StepError } from '../../common/errors.js';
import { ancestors, hasUnreadableName } from '../../common/paths.js';
import { type Changes, contentOf, type FileMode } from '../draft.js';
import { type Differences, Inventory, movesBetween, NO_DIFFERENCES, outermost } from './inventory.js';
import { copyTree, type Entry, entryAt, identityOf, makeFoldersAbove, removeTree } from './scan.js';

/** The files of a workspace, and the ways in which Countersign itself changes them. None follows a link. */
class WorkTree {
  readonly root: string;
  readonly home: string;
  readonly tmp: string;
  /** The paths that these methods have changed, relative to `dir`. */
  protected readonly touched = new Set<string>();
  /** The folders that `setAside` has moved, each with where it is now. */
  protected readonly aside = new Map<string, string>();

  constructor(readonly dir: string) {
    this.root = join(dir, 'work');
    this.home = join(dir, 'home');
    this.tmp = join(dir, 'tmp');
  }

  async apply(changes: Changes): Promise<void> {
    for (const { path, file } of changes.files) if (!file) await this.remove(path);
    for (const { path, file } of changes.files)
      if (file) await this.put(path, contentOf(changes, file.blob), file.mode);
  }

  /** Writes a file of the tree, replacing whatever is in the way and never following a link. */
  async put(path: string, content: Uint8Array, mode: FileMode = '100644'): Promise<void> {
    this.touched.add(`work/${path}`);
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

  /** Copies a file or a folder to a path that is free, relative to `dir`. */
  async copyIn(from: string, path: string): Promise<void> {
    this.touched.add(path);
    await makeFoldersAbove(this.dir, path);
    await copyTree(from, join(this.dir, path));
  }

  /** Puts a file that nothing can load or run at a free path, relative to `dir`. It is so old that any build replaces it. */
  async spoil(path: string): Promise<void> {
    this.touched.add(path);
    await makeFoldersAbove(this.dir, path);
    await writeFile(join(this.dir, path), ') Countersign has spoiled this file, which `setup` made of the base.\n', {
      mode: 0o755,
    });
    await utimes(join(this.dir, path), 0, 0);
  }

  /** For a path that a scan has just found, and so leads through no link. */
  async unlink(path: string): Promise<void> {
    this.touched.add(`work/${path}`);
    await rm(join(this.root, path), { force: true });
  }

  /** Removes a path of the tree, and the folders that this leaves empty, as git would. */
  async remove(path: string): Promise<void> {
    this.touched.add(`work/${path}`);
    const folders = ancestors(path).map((name) => join(this.root, name));
    if (folders.some((folder) => entryAt(folder)?.kind !== 'folder')) return;
    await removeTree(join(this.root, path));
    for (const folder of folders.toReversed()) await rmdir(folder).catch(() => undefined);
  }

  /** Removes a path, relative to `dir`, so that `putBack` can undo it without copying a large folder. */
  async setAside(path: string): Promise<void> {
    this.touched.add(path);
    const isFolder = (one: string): boolean => entryAt(join(this.dir, one))?.kind === 'folder';
    if (!ancestors(path).every(isFolder)) return;
    if (!isFolder(path) || this.aside.has(path)) return removeTree(join(this.dir, path));
    const place = join(this.dir, `aside-${this.aside.size}`);
    await rename(join(this.dir, path), place);
    this.aside.set(path, place);
  }

  protected async putBack(): Promise<void> {
    for (const [path, place] of this.aside) {
      if (entryAt(this.root)?.kind !== 'folder') throw new Error('The tree is no folder.');
      await makeFoldersAbove(this.dir, path);
      await removeTree(join(this.dir, path));
      await rename(place, join(this.dir, path));
    }
    this.aside.clear();
  }
}

/** A folder that never changes, from which workspaces are copied: a base, or a base after `setup`. */
export interface Template {
  dir: string;
  /** Set if its files hold an absolute path, as a virtualenv's do. It then works only at that path. */
  pinnedTo: string | null;
}

export const TEMPLATE_PARTS = ['work', 'home', 'tmp'];

/** A file beside the parts, which no sandboxed command can reach. It is gone only if the workspace was deleted. */
const SENTINEL = 'witness';
const WIPED_OUT =
  'The workspace was deleted while it was in use, or its files were. That is no verdict, and the step starts again. ' +
  'A task that replaces every file has to keep one, such as the README.';
const SETTLE_MS = 50;
/** Past this, a fresh copy of the whole template is faster than bringing entries back one by one. */
const MAX_RESTORED = 1000;

/** A copy of a template that remembers how it was, and so can be put back at the cost of a scan and what changed. */
export class Workspace extends WorkTree {
  private readonly clean: Inventory;
  private readonly templateMadeMs: number;
  private last: Differences | null = null;

  private constructor(
    dir: string,
    readonly template: Template,
  ) {
    super(dir);
    this.clean = new Inventory(dir, TEMPLATE_PARTS);
    this.templateMadeMs = whenMade(template);
  }

  static async create(dir: string, template: Template): Promise<Workspace> {
    const workspace = new Workspace(dir, template);
    await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
    await removeTree(dir);
    await copyTree(template.dir, dir);
    await writeFile(join(dir, SENTINEL), '');
    // Dated 1970, so that a cleaner of old temp files deletes it before any other file, and the loss is noticed.
    await utimes(join(dir, SENTINEL), 0, 0);
    await workspace.clean.take(TEMPLATE_PARTS);
    return workspace;
  }

  /**
   * What differs from the template, relative to `dir`, among the paths that are `wanted`. What is gone `since` an
   * earlier look was removed by the borrower, or else this throws.
   */
  async differences(since = NO_DIFFERENCES, wanted?: (path: string) => boolean): Promise<Differences> {
    let goneBefore = 0;
    for (;;) {
      const found = await this.clean.compare(wanted);
      const gone = [...movesBetween(since, found).values()].filter(({ now }) => now === null).length;
      if (gone <= goneBefore) {
        this.assertWhole();
        if (gone > 0 && isWipedOut(this.clean, found, this.touched))
          throw new StepError({ kind: 'retry' }, WIPED_OUT, this.dir);
        return found;
      }
      // A deletion that is still under way may not have reached the sentinel yet.
      goneBefore = gone;
      await sleep(SETTLE_MS);
    }
  }

  /** For a workspace in which nothing has run yet. It looks only at what these methods changed, and at `more`. */
  differencesBeforeUse(more: string[]): Promise<Differences> {
    const touched = new Set([...this.touched, ...more]);
    const above = new Set([...touched].flatMap(ancestors));
    return this.clean.compare((path) => above.has(path) || [path, ...ancestors(path)].some((one) => touched.has(one)));
  }

  /** Call this once nothing will change the workspace any more. The next reset reuses the result, and needs no scan. */
  async finalDifferences(): Promise<Differences> {
    this.last = await this.differences();
    return this.last;
  }

  /** Makes the next reset scan again. After a long idle time, the last scan may be out of date. */
  forgetDifferences(): void {
    this.last = null;
  }

  assertWhole(): void {
    if (existsSync(join(this.dir, SENTINEL))) return;
    const message = 'The workspace was deleted while it was in use. That is no verdict, and the step starts again.';
    throw new StepError({ kind: 'retry' }, message, this.dir);
  }

  async reset(): Promise<void> {
    this.assertWhole();
    if (whenMade(this.template) !== this.templateMadeMs) throw new Error('Its template has been made anew.');
    // Folders that were set aside may have changed there, so scan again after putting them back.
    if (this.aside.size > 0) this.forgetDifferences();
    await this.putBack();
    const { added, lost } = this.last ?? (await this.differences());
    this.forgetDifferences();
    this.touched.clear();
    if ([...added.keys()].some(hasUnreadableName)) throw new Error('A file name is not UTF-8.');
    if (lost.size > MAX_RESTORED) throw new Error('Too much has changed to put it back.');
    for (const path of outermost(added)) await removeTree(join(this.dir, path));
    await this.restore(outermost(lost));
    const hasItsSize = ([path, { kind, stamp }]: [string, Entry]): boolean =>
      kind !== 'file' || entryAt(join(this.dir, path))?.stamp[1] === stamp[1];
    if (![...lost].every(hasItsSize)) throw new Error('Its template is damaged.');
  }

  /** Takes the tree as it is now for the clean one. */
  async takeAsClean(): Promise<void> {
    await this.clean.take(['work']);
  }

  /** Brings back entries of the template, given relative to `dir`. */
  async restore(paths: string[]): Promise<void> {
    const faithfully = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true };
    for (const path of paths) {
      const [from, to] = [join(this.template.dir, path), join(this.dir, path)];
      await removeTree(to);
      // A synchronous call is several times faster, but a folder could hold up the heartbeats.
      if (entryAt(from)?.kind === 'file') cpSync(from, to, faithfully);
      else await cp(from, to, faithfully);
    }
    await this.clean.take(paths);
  }
}

/** The cache may drop a template, and make another under the same name. */
function whenMade({ dir }: Template): number {
  return lstatSync(join(dir, 'work')).ctimeMs;
}

/**
 * Whether the tree looks as after `rm -r *`: most files are gone, and none is left as it was, at its place or another.
 * `touched` are the paths that Countersign itself has changed, as for a draft that moves every file.
 */
function isWipedOut(clean: Inventory, { added, lost }: Differences, touched: Set<string>): boolean {
  const isPlainFile = ([path, { kind }]: [string, Entry]): boolean => kind === 'file' && /^work\/[^.]/.test(path);
  for (const one of clean.entries()) if (isPlainFile(one) && !lost.has(one[0])) return false;
  const left = new Set([...added].filter(isPlainFile).map(([, entry]) => identityOf(entry)));
  const before = [...lost].filter(isPlainFile);
  if (before.some(([, entry]) => left.has(identityOf(entry)))) return false;
  const gone = before.filter(([path]) => !added.has(path));
  const removed = gone.filter(([path]) => touched.has(path)).length;
  return gone.length - removed > Math.max(1, (before.length - removed) / 2);
}
