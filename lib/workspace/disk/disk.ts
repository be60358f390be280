import { randomUUID } from 'node:crypto';
import { mkdirSync, statSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { StepError } from '../../common/errors.js';
import { hashOf } from '../../common/hash.js';
import { isRunning } from '../../common/process.js';
import { inQueue } from '../../common/waits.js';
import { Cache, touch } from './cache.js';
import { removeTree } from './scan.js';
import { diskFolderOf } from './short-paths.js';
import { type Template, TEMPLATE_PARTS, Workspace } from './workspace.js';

/** Long enough to carry a workspace from one step to the next. */
const IDLE_MS = 30_000;
/** The few that were used last are kept through a model's step, so that a later round needs no new copy. */
const SPARES = { count: 4, keptMs: 15 * 60_000 };

/** The folders of this process's disks. */
const ours = new Set<string>();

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
    mkdirSync(dir, { recursive: true, mode: 0o700 });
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
      if (template.pinnedTo) touch(template.dir);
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
