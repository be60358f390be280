import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { LIMITS } from '../../common/limits.js';
import { hasUnreadableName } from '../../common/paths.js';
import type { Harness } from '../../judging/gate/harness.js';
import { type Differences, type Moves, movesBetween } from '../../workspace/disk/inventory.js';
import { entryWithoutContent, readEntry, restoreEntries, type SavedFile } from '../../workspace/disk/saved-files.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import { KEY_WITHHELD, keyIn } from '../../workspace/drafts/leaked-key.js';
import { ignoredPaths } from '../../workspace/drafts/snapshot.js';

/** The home is left out: it holds caches, and may hold an agent's login. */
const isFollowed = (path: string): boolean => path !== 'home';
const ROOT = 'work/';
const LEFT_OUT = entryWithoutContent('', 'left-out');

/** Saves a writer's changes as it works, so that a later attempt at the step can restore them. */
export class Checkpoints {
  private constructor(
    private readonly harness: Harness,
    private readonly workspace: Workspace,
    private known: Differences,
    private readonly edited: Set<string>,
    /** Whether an earlier attempt made files that there was no room to keep. */
    readonly isIncomplete: boolean,
  ) {}

  /** Brings a workspace, as the step began with it, to where the last checkpoint left it. */
  static async restore(harness: Harness, workspace: Workspace, saved: SavedFile[]): Promise<Checkpoints> {
    await restoreEntries(workspace.dir, saved);
    const isIncomplete = saved.some(({ kind }) => kind === 'left-out');
    const known = await workspace.differencesBeforeUse(saved.map(({ path }) => path));
    return new Checkpoints(harness, workspace, known, new Set(editsIn(saved)), isIncomplete);
  }

  /** Passes `store` the files that changed since the last stored checkpoint. Calls must not overlap. */
  async take<T>(store: (files: SavedFile[]) => Promise<T>): Promise<T> {
    const found = await this.workspace.differences(this.known, isFollowed);
    const moves = movesBetween(this.known, found);
    const kept = await this.withRoom(moves);

    const files = kept.length < moves.size ? [LEFT_OUT] : [];
    // Synchronous calls are several times faster; the pauses keep heartbeats going.
    for (const [i, path] of kept.entries()) {
      if (i % 200 === 199) await setImmediate();
      const file = moves.get(path)?.now ? readEntry(this.workspace.dir, path) : entryWithoutContent(path, 'removed');
      files.push(this.holdsKey(file) ? { ...file, kind: 'file', content: KEY_WITHHELD } : file);
    }
    const result = await store(files);
    this.known = found;
    for (const path of editsIn(files)) this.edited.add(path);
    return result;
  }

  /** The files of the work that have been changed, from the root. */
  async editedPaths(): Promise<string[]> {
    return (await this.workAmong([...this.edited])).toSorted();
  }

  /** Chooses the files to save. If all do not fit, only the work is saved, up to the limits of a draft. */
  private async withRoom(moves: Moves): Promise<string[]> {
    const readable = [...moves.keys()].filter((path) => !hasUnreadableName(path));
    if (this.fits(readable, LIMITS.checkpointFiles, LIMITS.checkpointBytes)) return readable;
    const isFolder = (path: string): boolean => (moves.get(path)?.now ?? moves.get(path)?.before)?.kind === 'folder';
    const work = (await this.workAmong(readable.filter((path) => !isFolder(path)))).map((path) => ROOT + path);
    if (!this.fits(work, LIMITS.draftFiles, LIMITS.draftBytes)) return [];
    // Keep .git too if it fits, since it may hold a stash.
    const ofGit = readable.filter((path) => path.startsWith(`${ROOT}.git/`));
    return this.fits(ofGit, LIMITS.checkpointFiles, LIMITS.checkpointBytes) ? [...work, ...ofGit] : work;
  }

  private fits(paths: string[], maxFiles: number, maxBytes: number): boolean {
    if (paths.length > maxFiles) return false;
    const sizes = paths.map((path) => sizeAt(join(this.workspace.dir, path)));
    return sizes.reduce((sum, size) => sum + size, 0) <= maxBytes;
  }

  /** Those of the workspace's paths that a draft could hold, from the root. */
  private async workAmong(paths: string[]): Promise<string[]> {
    const inTree = paths.filter((path) => path.startsWith(ROOT) && !path.split('/').includes('.git'));
    const fromRoot = inTree.map((path) => path.slice(ROOT.length));
    const ignored = await ignoredPaths(this.harness.base, fromRoot);
    return fromRoot.filter((path) => !ignored.has(path));
  }

  /** A command agent holds the loop's keys, and a checkpoint goes into the ledger. */
  private holdsKey({ path, content }: SavedFile): boolean {
    const { base, confinement } = this.harness;
    return keyIn(base, path.slice(ROOT.length), content, confinement.env) !== null;
  }
}

function editsIn(files: SavedFile[]): string[] {
  return files.filter(({ kind }) => kind !== 'folder').map(({ path }) => path);
}

function sizeAt(path: string): number {
  try {
    return lstatSync(path).size;
  } catch {
    return 0;
  }
}
