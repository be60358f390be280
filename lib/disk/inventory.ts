import { basename, dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { ancestors } from '../common/paths.js';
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

/** How a folder was, entry by entry. A comparison looks at every entry, and keeps only those that differ. */
export class Inventory {
  private readonly top: Folder = new Map();

  constructor(
    private readonly root: string,
    private readonly parts: string[],
  ) {}

  /** Records these paths, and all below them, as they are now. None may lie within another. */
  async take(paths: string[]): Promise<void> {
    for (const [path, entry] of await scan(this.root, paths)) {
      const folder = this.folderAt(dirname(path));
      // An entry that went unrecorded would later be taken for a borrower's, and removed.
      if (!folder) throw new Error(`The folder of ${path} is not in the inventory.`);
      folder.set(basename(path), { entry, inside: entry.kind === 'folder' ? new Map() : null });
    }
  }

  /** Never follows a link. A path that is not `wanted` is passed over, with all below it. */
  async compare(wanted: (path: string) => boolean = () => true): Promise<Differences> {
    const { added, lost }: Differences = { added: new Map(), lost: new Map() };
    const queue: { prefix: string; was: Folder | null }[] = [{ prefix: '', was: this.top }];
    let looks = 0;
    for (const { prefix, was } of queue) {
      const listed = new Set(prefix === '' ? this.parts : namesIn(`${this.root}/${prefix}`));
      const unlisted = [...(was?.keys() ?? [])].filter((name) => !listed.has(name));
      for (const name of [...listed, ...unlisted]) {
        const path = prefix + name;
        if (!wanted(path)) continue;
        if (++looks % PAUSE_EVERY === 0) await setImmediate();
        const item = was?.get(name);
        // A disk that ignores case would still find a file under the name that it had.
        const entry = listed.has(name) ? lookAt(this.root, path) : null;
        if (entry?.kind === 'folder') queue.push({ prefix: `${path}/`, was: item?.inside ?? null });
        if (isSameEntry(item?.entry, entry)) continue;
        if (entry) added.set(path, entry);
        if (item) lost.set(path, item.entry);
        if (item?.inside && entry?.kind !== 'folder')
          for (const gone of allIn(item.inside, `${path}/`)) lost.set(...gone);
      }
    }
    return { added, lost };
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

/** Those that lie within no other. A folder whose mode has changed is listed without the folders below it. */
export function outermost(listing: Listing): string[] {
  return [...listing.keys()].filter((path) => !ancestors(path).some((folder) => listing.has(folder)));
}
