import { createHash, randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync, statSync } from 'node:fs';
import { mkdir, readdir, rm, statfs, symlink } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { codeOf, ServiceError, StepError } from '../../common/errors.js';
import { MIB } from '../../common/limits.js';
import { isRunning } from '../../common/process.js';
import { inQueue } from '../../common/waits.js';
import { Cache, touch } from './cache.js';
import { removeTree } from './scan.js';
import { type Template, TEMPLATE_PARTS, Workspace } from './workspace.js';

/** Long enough to carry a workspace from one step to the next. */
const IDLE_MS = 30_000;
/** The few that were used last are kept through a model's step, so that a later round needs no new copy. */
const SPARES = { count: 4, keptMs: 15 * 60_000 };

/** The folders of this process's disks. */
const ours = new Set<string>();

export function hashOf(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

/**
 * A process's share of the home's disk, all of which can be made again. Workspaces belong to this process alone, so
 * none is ever shared with an attempt of another worker that may still be alive.
 */
export class Disk {
  /** Holds `cache/` and `workspaces/`. */
  readonly folder: string;
  readonly cache: Cache;
  private readonly own: string;
  private readonly idle = new Map<Workspace, NodeJS.Timeout>();
  private readonly turns = new Map<string, Promise<unknown>>();
  /** Templates whose files name a path in this process's folder. They cannot be cached for other processes. */
  readonly pinned = new Map<string, Template>();

  constructor(readonly home: string) {
    const name = `${hostTag()}-${process.pid}-${randomUUID().slice(0, 4)}`;
    this.folder = diskFolderOf(home);
    this.own = join(this.folder, 'workspaces', name);
    this.cache = new Cache(join(this.folder, 'cache'), () => this.scratchPath());
    ours.add(name);
  }

  /** A path that nothing else uses. */
  scratchPath(): string {
    return join(this.own, randomUUID().slice(0, 8));
  }

  async withScratch<T>(use: (dir: string) => Promise<T>): Promise<T> {
    const dir = this.scratchPath();
    await mkdir(dir, { recursive: true, mode: 0o700 });
    try {
      return await use(dir);
    } finally {
      await removeTree(dir);
    }
  }

  /** Runs one `work` at a time for each key. `signal` ends the wait for a turn. */
  inTurn<T>(key: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return inQueue((next) => this.afterOthers(key, next), work, signal);
  }

  private async afterOthers<T>(key: string, work: () => Promise<T>): Promise<T> {
    const mine = (this.turns.get(key) ?? Promise.resolve()).then(work, work);
    this.turns.set(key, mine);
    try {
      return await mine;
    } finally {
      if (this.turns.get(key) === mine) this.turns.delete(key);
    }
  }

  cached(name: string, make: (dir: string) => Promise<void>, signal?: AbortSignal): Promise<string> {
    const create = (): Promise<string> => this.withScratch((dir) => make(dir).then(() => this.cache.keep(name, dir)));
    return this.inTurn(name, async () => (await this.cache.find(name)) ?? create(), signal);
  }

  /** For an agent that is shown no files. */
  async emptyTemplate(): Promise<Template> {
    const dir = await this.cached('empty', async (fresh) => {
      for (const part of TEMPLATE_PARTS) await mkdir(join(fresh, part));
    });
    return { dir, pinnedTo: null };
  }

  /** Lends a clean copy of a template. It is lent again only after `use` has settled. */
  withWorkspace<T>(template: Template, use: (workspace: Workspace) => Promise<T>): Promise<T> {
    const lend = async (): Promise<T> => {
      if (template.pinnedTo) await touch(template.dir);
      const workspace = (await this.reuse(template)) ?? (await this.create(template));
      try {
        const result = await use(workspace);
        workspace.assertWhole();
        this.keepIdle(workspace, Date.now());
        return result;
      } catch (error) {
        // Remove the workspace at once, since it may be what has filled the disk.
        this.idle.set(workspace, setTimeout(() => void this.expire(workspace)).unref());
        throw error;
      }
    };
    return template.pinnedTo ? this.inTurn(template.pinnedTo, lend) : lend();
  }

  /** Makes a copy of a template that belongs to the caller, and is never reused. */
  async create(template: Template): Promise<Workspace> {
    if (template.pinnedTo === null && !(await this.cache.verify(template.dir)))
      throw new StepError({ kind: 'retry' }, 'A folder of the cache was damaged, and is made again.', template.dir);
    return Workspace.create(template.pinnedTo ?? this.scratchPath(), template);
  }

  private async reuse(template: Template): Promise<Workspace | null> {
    const workspace = [...this.idle.keys()].findLast((one) => isDeepStrictEqual(one.template, template));
    if (!workspace) return null;
    clearTimeout(this.idle.get(workspace));
    this.idle.delete(workspace);
    try {
      await workspace.reset();
      return workspace;
    } catch {
      // Whatever a command did to it, a fresh copy is always right.
      await removeTree(workspace.dir);
      return null;
    }
  }

  private keepIdle(workspace: Workspace, sinceMs: number): void {
    const lookAgain = (): void => {
      const isSpare = [...this.idle.keys()].slice(-SPARES.count).includes(workspace);
      workspace.forgetDifferences();
      if (isSpare && Date.now() - sinceMs < SPARES.keptMs) this.keepIdle(workspace, sinceMs);
      else void this.expire(workspace);
    };
    this.idle.set(workspace, setTimeout(lookAgain, IDLE_MS).unref());
  }

  private expire(workspace: Workspace): Promise<void> {
    const remove = async (): Promise<void> => {
      if (this.idle.delete(workspace)) await removeTree(workspace.dir);
    };
    return this.inTurn(workspace.dir, remove).catch(() => undefined);
  }

  /** Where this machine's processes that have died kept their workspaces. */
  async abandonedFolders(): Promise<string[]> {
    const folder = dirname(this.own);
    const abandoned = (await readdir(folder).catch(() => [])).filter((name) => {
      const [host, pid] = name.split('-');
      if (host !== hostTag()) return false;
      // In a container, a restarted worker has the id of the one that died.
      return Number(pid) === process.pid ? !ours.has(name) : !isRunning(Number(pid));
    });
    return abandoned.map((name) => join(folder, name));
  }

  async clearAbandoned(): Promise<number> {
    const abandoned = await this.abandonedFolders();
    for (const folder of abandoned) await removeTree(folder);
    return abandoned.length;
  }

  /** Removes cached folders that were last used before that time, except those that `spare` names. */
  async clearCache(beforeMs: number, spare: (name: string) => boolean): Promise<number> {
    const pinned = [...this.pinned].map(([name, { dir }]) => ({ name, dir }));
    let removed = 0;
    for (const { name, dir } of [...(await this.cache.list()), ...pinned].filter((one) => !spare(one.name))) {
      if ((statSync(dir, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) >= beforeMs) continue;
      this.pinned.delete(name);
      if (await this.cache.remove(dir)) removed++;
    }
    return removed;
  }

  async close(): Promise<void> {
    for (const timer of this.idle.values()) clearTimeout(timer);
    this.idle.clear();
    await removeTree(this.own);
  }
}

/** Identifies this machine in the name of a process's folder. */
function hostTag(): string {
  return hashOf(hostname()).slice(0, 4);
}

// Build tools split a path at a space, and the path of a Unix socket has to fit in about 100 bytes.

const PLAIN_PATH = /^[\w./+-]{1,64}$/;
/** Leaves room for the names that a program gives to a folder, and to a socket in it. */
const MAX_TEMP_CHARS = 48;

/** Where a home keeps its cache and its workspaces: in itself, unless its path is long or not plain. */
export function diskFolderOf(home: string): string {
  // Unlike /tmp, this is on a disk and outlasts a restart.
  return PLAIN_PATH.test(home) ? home : shortPathFor(home, '/var/tmp');
}

/** Lends a short path that leads to a temp folder. */
export async function withShortTemp<T>(folder: string, use: (path: string) => Promise<T>): Promise<T> {
  if (folder.length <= MAX_TEMP_CHARS) return use(folder);
  const link = shortPathFor(folder, '/tmp');
  await symlink(folder, link).catch((error: unknown) => {
    if (codeOf(error) !== 'EEXIST') throw error;
  });
  return use(link).finally(() => rm(link, { force: true }));
}

function shortPathFor(path: string, shared: string): string {
  const name = createHash('sha256').update(path).digest('hex').slice(0, 10);
  const shortPath = join(shared, `countersign-${process.getuid?.()}`, name);
  makeOwnFolder(dirname(shortPath));
  return shortPath;
}

/** Refuses a folder that another user made first or can write to, since that user could change what is judged. */
function makeOwnFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o022) === 0) return;
  throw new ServiceError(`Commands need ${folder}, but it is not a folder that only you can write to. Remove it.`);
}

const FULL_BYTES = 16 * MIB;
/**
 * A program that fills the disk often cleans up before it exits.
 * So "no space" is believed while less than this is free.
 */
const LOW_BYTES = 2048 * MIB;
const NO_SPACE = /ENOSPC|No space left on device|database or disk is full/i;

export function saysDiskIsFull(text: string): boolean {
  return NO_SPACE.test(text);
}

export function diskFull(detail: string): StepError {
  const message = "The worker's disk is full. Free some space, perhaps with `countersign prune`, then retry.";
  return new StepError({ kind: 'person' }, message, detail);
}

/** What shows that the disk of a folder is full, or null. `output` is that of a command which has just failed there. */
export async function lackOfRoom(folder: string, output = ''): Promise<string | null> {
  const disk = await statfs(folder).catch(() => null);
  const freeBytes = disk ? disk.bavail * disk.bsize : Infinity;
  const free = `${Math.floor(freeBytes / MIB)} MiB are free in ${folder}.`;
  // A file system that sets no limit on the number of files reports none.
  if (disk && disk.files > 0 && disk.ffree < 100) return `The disk of ${folder} can hold no more files.`;
  if (freeBytes < FULL_BYTES) return free;
  const complaint = freeBytes < LOW_BYTES && output.split('\n').find(saysDiskIsFull);
  return complaint ? `${free} A command said: ${complaint.trim()}` : null;
}

/** On a full disk a command fails for no fault of the draft's, which must not become a verdict. */
export async function assertRoom(folder: string, output = ''): Promise<void> {
  const lack = await lackOfRoom(folder, output);
  if (lack) throw diskFull(lack);
}
