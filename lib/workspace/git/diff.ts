import { LRUCache } from 'lru-cache';
import { escapeBytes, hasTextName, isBinary } from '../../common/binary.js';
import { writtenFirst } from '../../judging/paths/generated.js';
import type { Base } from './base.js';
import { git, gitBytes, readBlobs, splitNul, SUBMODULE_MODE } from './git.js';

// Diffs for people and judges to read, and patches for `git apply`.

/** One file's part of a diff, with its content as text whatever that holds. */
interface FileDiff {
  path: string;
  section: Buffer;
  /** By our rule, and not by git's, which takes any file with a NUL for binary. */
  isBinary: boolean;
}

interface Entry {
  path: string;
  /** What the file now holds or, if it is deleted, held. Null where the diff has no content to show. */
  blob: string | null;
}

const DIFF = '-c core.quotePath=false diff-tree -r -M --no-ext-diff --no-textconv --raw -z --patch'.split(' ');
export const BINARY_DIFF = [...DIFF, '--binary'];
const NO_BLOB = /^0+$/;
/** Only short diffs are worth their memory. */
const KEPT_CHARS = 16_000;

/** A draft's patch is made just before its reviewer's diff. With no binary file, git prints the same for both. */
const recentOutputs = new LRUCache<string, Buffer>({ max: 200 });

export async function diffTrees({ store }: Base, from: string, to: string): Promise<Buffer> {
  return patchFrom(store.dir, from, to, await gitBytes([...BINARY_DIFF, from, to], { cwd: store.dir }));
}

/** Takes what `BINARY_DIFF` has printed. People read the patch, so a NUL must not turn source into a binary hunk. */
export async function patchFrom(store: string, from: string, to: string, output: Buffer): Promise<Buffer> {
  const { patch } = partsOf(output);
  if (!patch.includes('\nGIT binary patch\n')) {
    if (output.length <= KEPT_CHARS) recentOutputs.set(`${from} ${to}`, output);
    return patch;
  }
  const files = await fileDiffs(store, from, to);
  return Buffer.concat(
    sectionsOf(patch).map((section, i) => (files[i]?.isBinary === false ? files[i].section : section)),
  );
}

function partsOf(output: Buffer): { listing: Buffer; patch: Buffer } {
  // An empty field ends the list.
  const end = Math.max(0, output.indexOf('\0\0'));
  return { listing: output.subarray(0, end), patch: output.subarray(end + 2) };
}

async function fileDiffs(store: string, from: string, to: string): Promise<FileDiff[]> {
  const output = recentOutputs.get(`${from} ${to}`) ?? (await gitBytes([...DIFF, '--text', from, to], { cwd: store }));
  const { listing, patch } = partsOf(output);
  const entries = entriesOf(listing);
  const sections = sectionsOf(patch);
  if (sections.length !== entries.length) throw new Error(`Git's list and patch of the draft ${to} do not agree.`);
  const mayBeBinary = entries.flatMap(({ path, blob }) => (blob === null || hasTextName(path) ? [] : blob));
  const contents = await readBlobs({ cwd: store }, [...new Set(mayBeBinary)]);
  return entries.map(({ path, blob }, i) => {
    const content = blob === null ? undefined : contents.get(blob);
    return {
      path,
      section: sections[i] ?? Buffer.alloc(0),
      isBinary: content !== undefined && isBinary(path, content),
    };
  });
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
export function sectionsOf(patch: Buffer): Buffer[] {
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

export interface ReadableDiff {
  /** For reading, not for `git apply`. It holds no NUL. */
  text: string;
  /** Each file's share of `text`, in its order. */
  files: { path: string; chars: number }[];
  /** The files whose change is named in `text` and not shown. */
  binaryFiles: string[];
}

/** The next round's writer is shown the diff that the reviewer was. */
const recentDiffs = new LRUCache<string, ReadableDiff>({ max: 200 });

/** What a judge sees of the change from `base.tree` to a tree in the store. Written code comes before generated files. */
export async function readableDiff(base: Pick<Base, 'store' | 'tree'>, tree: string): Promise<ReadableDiff> {
  const key = `${base.tree} ${tree}`;
  const known = recentDiffs.get(key);
  if (known) return known;
  const files = await fileDiffs(base.store.dir, base.tree, tree);
  const binaryFiles = new Set(files.filter(({ isBinary }) => isBinary).map(({ path }) => path));
  const shown = writtenFirst(files.map((file) => ({ path: file.path, text: textOf(file) })));
  const diff = {
    text: shown.map(({ text }) => text).join(''),
    files: shown.map(({ path, text }) => ({ path, chars: text.length })),
    binaryFiles: [...binaryFiles],
  };
  if (diff.text.length <= KEPT_CHARS) recentDiffs.set(key, diff);
  return diff;
}

function textOf({ section, isBinary }: FileDiff): string {
  if (!isBinary) return escapeBytes(section);
  const header = section.subarray(0, section.indexOf('\n--- ') + 1);
  return `${escapeBytes(header)}Binary file, not shown\n`;
}

/** How many lines a patch adds and removes, by path. A binary file has no entry. */
export async function lineCounts(patch: Buffer): Promise<Map<string, { added: number; removed: number }>> {
  if (patch.length === 0) return new Map();
  const rows = splitNul(await git(['apply', '--numstat', '-z'], { cwd: '/', input: patch }));
  const counted = rows.map((row) => /^(\d+)\t(\d+)\t(.+)$/s.exec(row)).filter((match) => match !== null);
  return new Map(
    counted.map(([, added, removed, path = '']) => [path, { added: Number(added), removed: Number(removed) }]),
  );
}
