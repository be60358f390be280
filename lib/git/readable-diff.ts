import { escapeBytes } from '../common/escape-bytes.js';
import type { Base } from './base.js';
import { type FileDiff, fileDiffs } from './file-diffs.js';

export interface ReadableDiff {
  /** For reading, not for `git apply`. It holds no NUL. */
  text: string;
  /** The files whose change is named in `text` and not shown. */
  binaryFiles: string[];
}

/** What a judge sees of the change from `base.tree` to a tree that `writeTree` has put in the store. */
export async function readableDiff(base: Pick<Base, 'store' | 'tree'>, tree: string): Promise<ReadableDiff> {
  const files = await fileDiffs(base.store.dir, base.tree, tree);
  const binaryFiles = new Set(files.filter(({ isBinary }) => isBinary).map(({ path }) => path));
  return { text: files.map(textOf).join(''), binaryFiles: [...binaryFiles] };
}

function textOf({ section, isBinary }: FileDiff): string {
  if (!isBinary) return escapeBytes(section);
  const header = section.subarray(0, section.indexOf('\n--- ') + 1);
  return `${escapeBytes(header)}Binary file, not shown\n`;
}
