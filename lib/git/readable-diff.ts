import { isBinary } from '../common/binary.js';
import { escapeBytes } from '../common/escape-bytes.js';
import type { Base } from './base.js';
import { gitBytes, splitNul } from './git.js';
import { SUBMODULE_MODE } from './store.js';

export interface ReadableDiff {
  /** For reading, not for `git apply`. It holds no NUL. */
  text: string;
  /** The files whose change is named in `text` and not shown. */
  binaryFiles: string[];
}

/** One file's part of a diff. */
interface Entry {
  path: string;
  /** What the file now holds or, if it is deleted, held. Null where the diff has no content to show. */
  blob: string | null;
}

const DIFF = ['-c', 'core.quotePath=false', 'diff-tree', '-r', '-M', '--no-ext-diff', '--no-textconv'];
const NO_BLOB = /^0+$/;

/** What a judge sees of the change from `base.tree` to a tree that `writeTree` has put in the store. */
export async function readableDiff(base: Pick<Base, 'store' | 'tree'>, tree: string): Promise<ReadableDiff> {
  const cwd = base.store.dir;
  const [listing, patch] = await Promise.all([
    gitBytes([...DIFF, '--raw', '-z', base.tree, tree], { cwd }),
    // Git would take any file with a NUL for binary.
    gitBytes([...DIFF, '--patch', '--text', base.tree, tree], { cwd }),
  ]);
  const entries = entriesOf(listing);
  const sections = sectionsOf(patch);
  if (sections.length !== entries.length) throw new Error(`Git's list and patch of the draft ${tree} do not agree.`);
  const contents = await readBlobs(cwd, entries);

  const binaryFiles = new Set<string>();
  const parts = entries.map(({ path, blob }, i) => {
    const section = sections[i] ?? Buffer.alloc(0);
    const content = blob === null ? undefined : contents.get(blob);
    if (!content || !isBinary(path, content)) return escapeBytes(section);
    binaryFiles.add(path);
    const header = section.subarray(0, section.indexOf('\n--- ') + 1);
    return `${escapeBytes(header)}Binary file, not shown\n`;
  });
  return { text: parts.join(''), binaryFiles: [...binaryFiles] };
}

/** Reads `--raw -z`: a line of modes, blobs and status, and then a path, or two for a rename. */
function entriesOf(listing: Buffer): Entry[] {
  const fields = splitNul(listing);
  const entries: Entry[] = [];
  for (let at = 0; at < fields.length; at += 1) {
    const [oldMode, newMode, oldBlob = '', newBlob = '', status = ''] = (fields[at] ?? '').slice(1).split(' ');
    at += status.startsWith('R') ? 2 : 1;
    const path = fields[at] ?? '';
    const before = { path, blob: oldMode === SUBMODULE_MODE ? null : oldBlob };
    const after = { path, blob: newMode === SUBMODULE_MODE ? null : newBlob };
    // A file that becomes a link, or the reverse, is in the patch twice: removed, and then added.
    if (status === 'T') entries.push(before, after);
    else if (oldBlob === newBlob) entries.push({ path, blob: null });
    else entries.push(NO_BLOB.test(newBlob) ? before : after);
  }
  return entries;
}

/** A file cannot forge a header, since git puts a sign before each of its lines. */
function sectionsOf(patch: Buffer): Buffer[] {
  const sections: Buffer[] = [];
  let start = 0;
  while (start < patch.length) {
    const next = patch.indexOf('\ndiff --git ', start);
    const end = next === -1 ? patch.length : next + 1;
    sections.push(patch.subarray(start, end));
    start = end;
  }
  return sections;
}

async function readBlobs(cwd: string, entries: Entry[]): Promise<Map<string, Buffer>> {
  const blobs = [...new Set(entries.flatMap(({ blob }) => blob ?? []))];
  const input = blobs.map((blob) => `${blob}\n`).join('');
  const output = await gitBytes(['cat-file', '--batch=%(objectsize)'], { cwd, input });
  const contents = new Map<string, Buffer>();
  let at = 0;
  for (const blob of blobs) {
    const start = output.indexOf('\n', at) + 1;
    const size = Number(output.toString('latin1', at, start));
    contents.set(blob, output.subarray(start, start + size));
    at = start + size + 1;
  }
  return contents;
}
