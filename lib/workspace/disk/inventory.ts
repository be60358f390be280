import { availableParallelism } from 'node:os';
import { basename, dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Tinypool } from 'tinypool';
import { packagePath } from '../../common/package.js';
import { ancestors } from '../../common/paths.js';
import { fingerprintOf } from './fingerprint.js';
import { type Entry, isSameEntry, type Listing, lookAt, namesIn, PAUSE_EVERY, scan } from './scan.js';

/** A replaced entry is both `added` and `lost`. */
export interface Differences {
  added: Listing;
  lost: Listing;
}

/** Null where there was, or is, nothing. */
export type Moves = Map<string, { before: Entry | null; now: Entry | null }>;

export const NO_DIFFERENCES: Differences = { added: new Map(), lost: new Map() };

interface Item {
  entry: Entry;
  inside: Folder | null;
}

type Folder = Map<string, Item>;

/** A folder that is there now, and its record if it has one. */
interface Visit {
  prefix: string;
  was: Folder | null;
}

/** Each name, with whether the folder lists it now. */
type Names = Map<string, boolean>;

/** With fewer entries at one depth, sending them to threads takes longer than looking at them here. */
export const WORTH_THREADS = 1000;

/** How a folder was, entry by entry. A comparison looks at every entry, and keeps only those that differ. */
export class Inventory {
  private readonly top: Folder = new Map();
  private readonly fingerprints = new WeakMap<Folder, string>();

  constructor(
    private readonly root: string,
    private readonly parts: string[],
  ) {}

  /** Records these paths, and all below them, as they are now. None may lie within another. */
  async take(paths: string[]): Promise<void> {
    for (const [path, entry] of await scan(this.root, paths)) {
      const folder = this.folderAt(dirname(path));
      // An entry that went unrecorded would later look like one that a command added, and be removed.
      if (!folder) throw new Error(`The folder of ${path} is not in the inventory.`);
      this.fingerprints.delete(folder);
      folder.set(basename(path), { entry, inside: entry.kind === 'folder' ? new Map() : null });
    }
  }

  /** Never follows a link. A path that is not `wanted` is passed over, with all below it. */
  async compare(wanted?: (path: string) => boolean): Promise<Differences> {
    const found: Differences = { added: new Map(), lost: new Map() };
    let looks = 0;
    // One depth at a time, so that a folder is read only once it is known to be no link.
    let level: Visit[] = [{ prefix: '', was: this.top }];
    while (level.length > 0) {
      const unchanged = wanted ? new Set() : await this.unchangedAmong(level);
      const below: Visit[] = [];
      for (const visit of level) {
        const { prefix, was } = visit;
        for (const [name, isListed] of unchanged.has(visit) ? foldersIn(was) : this.namesOf(visit)) {
          const path = prefix + name;
          if (wanted && !wanted(path)) continue;
          if (++looks % PAUSE_EVERY === 0) await setImmediate();
          const item = was?.get(name);
          // A disk that ignores case would still find a file under the name that it had.
          const entry = isListed ? lookAt(this.root, path) : null;
          if (entry?.kind === 'folder') below.push({ prefix: `${path}/`, was: item?.inside ?? null });
          if (!isSameEntry(item?.entry, entry)) noteDifference(found, path, item, entry);
        }
      }
      level = below;
    }
    return found;
  }

  /** The names that a folder lists, and then those that it no longer does. */
  private namesOf({ prefix, was }: Visit): Names {
    const listed = prefix === '' ? this.parts : namesIn(`${this.root}/${prefix}`);
    const names: Names = new Map(listed.map((name) => [name, true]));
    for (const name of was?.keys() ?? []) if (!names.has(name)) names.set(name, false);
    return names;
  }

  /** The folders in which other threads have looked at every entry, and found it as it was. */
  private async unchangedAmong(level: Visit[]): Promise<Set<Visit>> {
    const recorded = level.filter(({ was }) => was !== null);
    const entries = recorded.reduce((sum, { was }) => sum + (was?.size ?? 0), 0);
    if (entries < WORTH_THREADS) return new Set();
    const now = await fingerprintsOf(recorded.map(({ prefix }) => `${this.root}/${prefix}`));
    return new Set(recorded.filter(({ was }, i) => was && now[i] === this.recordedFingerprint(was)));
  }

  private recordedFingerprint(folder: Folder): string {
    const known = this.fingerprints.get(folder);
    if (known) return known;
    const fingerprint = fingerprintOf([...folder].map(([name, { entry }]) => [name, entry]));
    this.fingerprints.set(folder, fingerprint);
    return fingerprint;
  }

  entries(): Iterable<[string, Entry]> {
    return allIn(this.top, '');
  }

  private folderAt(path: string): Folder | null {
    let folder: Folder | null = this.top;
    for (const name of path === '.' ? [] : path.split('/')) folder = folder?.get(name)?.inside ?? null;
    return folder;
  }
}

function foldersIn(folder: Folder | null): Names {
  const names: Names = new Map();
  for (const [name, { inside }] of folder ?? []) if (inside) names.set(name, true);
  return names;
}

function noteDifference({ added, lost }: Differences, path: string, item: Item | undefined, now: Entry | null): void {
  if (now) added.set(path, now);
  if (item) lost.set(path, item.entry);
  if (item?.inside && now?.kind !== 'folder') for (const gone of allIn(item.inside, `${path}/`)) lost.set(...gone);
}

function* allIn(folder: Folder, prefix: string): Generator<[string, Entry]> {
  for (const [name, { entry, inside }] of folder) {
    yield [prefix + name, entry];
    if (inside) yield* allIn(inside, `${prefix}${name}/`);
  }
}

/** What has happened between two comparisons with one inventory. */
export function movesBetween(first: Differences, second: Differences): Moves {
  const paths = new Set([first, second].flatMap(({ added, lost }) => [...added.keys(), ...lost.keys()]));
  const moves: Moves = new Map();
  for (const path of paths) {
    const recorded = first.lost.get(path) ?? second.lost.get(path) ?? null;
    const entryIn = ({ added, lost }: Differences): Entry | null =>
      added.get(path) ?? (lost.has(path) ? null : recorded);
    const [before, now] = [entryIn(first), entryIn(second)];
    if (!isSameEntry(before, now)) moves.set(path, { before, now });
  }
  return moves;
}

/**
 * The paths of a listing that lie within no other.
 * A folder whose mode has changed is listed without the folders below it.
 */
export function outermost(listing: Listing): string[] {
  return [...listing.keys()].filter((path) => !ancestors(path).some((folder) => listing.has(folder)));
}

const THREADS = Math.min(4, availableParallelism());
/** More jobs than threads, since folders differ in size. */
const JOBS = 4 * THREADS;
/** Each thread holds about 10 MB. */
const IDLE_MS = 60_000;

let pool: Promise<Tinypool> | undefined;

async function openPool(): Promise<Tinypool> {
  const { Tinypool } = await import('tinypool');
  const filename = packagePath('dist/lib/workspace/disk/fingerprint.js');
  return new Tinypool({ filename, minThreads: 0, maxThreads: THREADS, idleTimeout: IDLE_MS });
}

/** The fingerprint of each folder as it is now, read on several cores. Each path ends in a slash. */
export async function fingerprintsOf(folders: string[]): Promise<(string | null)[]> {
  const threads = await (pool ??= openPool());
  const size = Math.ceil(folders.length / JOBS);
  const jobs: Promise<(string | null)[]>[] = [];
  for (let start = 0; start < folders.length; start += size) jobs.push(threads.run(folders.slice(start, start + size)));
  return (await Promise.all(jobs)).flat();
}
