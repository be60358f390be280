import { LRUCache } from 'lru-cache';
import { escapeBytes } from '../common/escape-bytes.js';
import type { Base } from './base.js';
import { type FileDiff, fileDiffs } from './file-diffs.js';

export interface ReadableDiff {
  /** For reading, not for `git apply`. It holds no NUL. */
  text: string;
  /** The files whose change is named in `text` and not shown. */
  binaryFiles: string[];
}

/** The next round's writer is shown the diff that the reviewer was. Only short ones are worth their memory. */
const recentDiffs = new LRUCache<string, ReadableDiff>({ max: 200 });
const KEPT_CHARS = 16_000;

/** What a judge sees of the change from `base.tree` to a tree that `writeTree` has put in the store. */
export async function readableDiff(base: Pick<Base, 'store' | 'tree'>, tree: string): Promise<ReadableDiff> {
  const key = `${base.tree} ${tree}`;
  const known = recentDiffs.get(key);
  if (known) return known;
  const files = await fileDiffs(base.store.dir, base.tree, tree);
  const binaryFiles = new Set(files.filter(({ isBinary }) => isBinary).map(({ path }) => path));
  const diff = { text: files.map(textOf).join(''), binaryFiles: [...binaryFiles] };
  if (diff.text.length <= KEPT_CHARS) recentDiffs.set(key, diff);
  return diff;
}

function textOf({ section, isBinary }: FileDiff): string {
  if (!isBinary) return escapeBytes(section);
  const header = section.subarray(0, section.indexOf('\n--- ') + 1);
  return `${escapeBytes(header)}Binary file, not shown\n`;
}
