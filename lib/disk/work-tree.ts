import { lstat, rename, rm, rmdir, symlink, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ancestors } from '../common/paths.js';
import { type Changes, contentOf, type FileMode } from '../types/draft.js';
import { copyTree, entryAt, makeFoldersAbove, removeTree } from './scan.js';

/** The files of a workspace, and the ways in which Countersign itself changes them. None follows a link. */
export class WorkTree {
  readonly root: string;
  readonly home: string;
  readonly tmp: string;
  /** The paths of the tree that these methods have changed. */
  protected readonly touched = new Set<string>();
  /** The folders of the tree that `setAside` has moved, each with where it is now. */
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
    this.touched.add(path);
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
    this.touched.add(path);
    await makeFoldersAbove(this.root, path);
    await copyTree(from, join(this.root, path));
  }

  /** For a path that a scan has just found, and so leads through no link. */
  async unlink(path: string): Promise<void> {
    this.touched.add(path);
    await rm(join(this.root, path), { force: true });
  }

  /** Removes a path of the tree, and the folders that this leaves empty, as git would. */
  async remove(path: string): Promise<void> {
    this.touched.add(path);
    const folders = ancestors(path).map((name) => join(this.root, name));
    if (folders.some((folder) => entryAt(folder)?.kind !== 'folder')) return;
    await removeTree(join(this.root, path));
    for (const folder of folders.toReversed()) await rmdir(folder).catch(() => undefined);
  }

  /** As `remove`, but `putBack` can undo it without copying a large folder. */
  async setAside(path: string): Promise<void> {
    const isFolder = [...ancestors(path), path].every((one) => entryAt(join(this.root, one))?.kind === 'folder');
    if (isFolder && !this.aside.has(path)) {
      const place = join(this.dir, `aside-${this.aside.size}`);
      await rename(join(this.root, path), place);
      this.aside.set(path, place);
    }
    await this.remove(path);
  }

  protected async putBack(): Promise<void> {
    for (const [path, place] of this.aside) {
      if (entryAt(this.root)?.kind !== 'folder') throw new Error('The tree is no folder.');
      await makeFoldersAbove(this.root, path);
      await removeTree(join(this.root, path));
      await rename(place, join(this.root, path));
    }
    this.aside.clear();
  }
}
