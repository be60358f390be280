import { InputError } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import type { Changes, FileChange, FileMode } from '../types/draft.js';
import { git, gitBytes, type GitOptions, splitNul } from './git.js';
import { SUBMODULE_MODE } from './list-tree.js';

const FILE_MODES: FileMode[] = ['100644', '100755', '120000'];

/** What differs between two trees of the user's repository, in the form that git stores. */
export async function changesBetween(options: GitOptions, from: string, to: string): Promise<Changes> {
  const diff = ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to];
  const fields = splitNul(await git(diff, options));
  const files: FileChange[] = [];
  for (let i = 0; i < fields.length; i += 2) files.push(changeOf(fields[i] ?? '', fields[i + 1] ?? ''));
  if (files.length > LIMITS.draftFiles) throw tooLarge(`${LIMITS.draftFiles} files`);
  const blobs = new Set(files.flatMap(({ file }) => file?.blob ?? []));
  return { files, blobs: await readBlobs(options, [...blobs]) };
}

/** `record` is as in `:100644 100755 OLD NEW M`. */
function changeOf(record: string, path: string): FileChange {
  const [oldMode, newMode, , blob = ''] = record.slice(1).split(' ');
  if (oldMode === SUBMODULE_MODE || newMode === SUBMODULE_MODE) {
    throw new InputError(
      `The change adds, moves or removes the submodule ${path}, which no draft can do. Commit that apart, and name its commit with --base.`,
    );
  }
  const mode = FILE_MODES.find((one) => one === newMode);
  return { path, file: mode ? { mode, blob } : null };
}

async function readBlobs(options: GitOptions, hashes: string[]): Promise<Changes['blobs']> {
  const blobs: Changes['blobs'] = new Map();
  if (hashes.length === 0) return blobs;
  const input = hashes.join('\n');
  const sizes = (await git(['cat-file', '--batch-check=%(objectsize)'], { ...options, input })).split('\n').map(Number);
  if (sizes.some(Number.isNaN)) throw new InputError('Git cannot read all files of the change. Fetch it again.');
  if (sizes.reduce((sum, size) => sum + size) > LIMITS.draftBytes) throw tooLarge(`${LIMITS.draftBytes / MIB} MiB`);

  // Each object is a line, its content, and a newline.
  const output = await gitBytes(['cat-file', '--batch'], { ...options, input });
  let end = -1;
  for (const [i, hash] of hashes.entries()) {
    const start = output.indexOf('\n', end + 1) + 1;
    end = start + (sizes[i] ?? 0);
    blobs.set(hash, output.subarray(start, end));
  }
  return blobs;
}

function tooLarge(limit: string): InputError {
  return new InputError(
    `The change is over the limit of ${limit}. Check --base, and that git ignores generated files.`,
  );
}
