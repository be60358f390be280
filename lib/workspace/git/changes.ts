import { existsSync } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { InputError } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import type { Source } from '../../spec/spec.js';
import type { Disk } from '../disk/disk.js';
import type { Changes, FileChange, FileMode } from '../draft.js';
import { staleSubmodules } from './checkout.js';
import { fromStoredForm } from './convert-draft.js';
import { type Attributes, mayConvert, parseAttributes } from './converter.js';
import { git, gitBytes, type GitOptions, readBlobs, splitNul, SUBMODULE_MODE } from './git.js';
import { openStore } from './open-store.js';
import { userGit } from './repository.js';
import { ALWAYS_IGNORED } from './store.js';

// Reads a commit or the working tree as a draft.

const FILE_MODES: FileMode[] = ['100644', '100755', '120000'];

/** What differs between two trees of the user's repository, in the form that git stores. */
export async function changesBetween(options: GitOptions, from: string, to: string): Promise<Changes> {
  const diff = ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', from, to];
  const fields = splitNul(await git(diff, options));
  const files: FileChange[] = [];
  for (let i = 0; i < fields.length; i += 2) files.push(changeOf(fields[i] ?? '', fields[i + 1] ?? ''));
  if (files.length > LIMITS.draftFiles) throw tooLarge(`${LIMITS.draftFiles} files`);
  const blobs = new Set(files.flatMap(({ file }) => file?.blob ?? []));
  return { files, blobs: await readWithinLimit(options, [...blobs]) };
}

/** `record` is as in `:100644 100755 OLD NEW M`. */
function changeOf(record: string, path: string): FileChange {
  const [oldMode, newMode, , blob = ''] = record.slice(1).split(' ');
  if (oldMode === SUBMODULE_MODE || newMode === SUBMODULE_MODE) {
    throw new InputError(
      `The change adds, moves or removes the submodule ${path}, which no draft can do. If that is meant, commit it apart, and name that commit with --base. If not, put the recorded commit back, as \`git submodule update --init\` does.`,
    );
  }
  const mode = FILE_MODES.find((one) => one === newMode);
  return { path, file: mode ? { mode, blob } : null };
}

async function readWithinLimit(options: GitOptions, hashes: string[]): Promise<Changes['blobs']> {
  if (hashes.length === 0) return new Map();
  const input = hashes.join('\n');
  const sizes = (await git(['cat-file', '--batch-check=%(objectsize)'], { ...options, input })).split('\n').map(Number);
  if (sizes.some(Number.isNaN)) throw new InputError('Git cannot read all files of the change. Fetch it again.');
  if (sizes.reduce((sum, size) => sum + size) > LIMITS.draftBytes) throw tooLarge(`${LIMITS.draftBytes / MIB} MiB`);
  return readBlobs(options, hashes);
}

function tooLarge(limit: string): InputError {
  return new InputError(
    `The change is over the limit of ${limit}. Check --base, and that git ignores generated files.`,
  );
}

interface Staged {
  tree: string;
  /** How to run git so that it finds that tree. */
  options: GitOptions;
  /** Untracked folders that are repositories of their own, and are left out. */
  nested: string[];
  /** Submodules that have not been updated, and are taken as the index records them. */
  stale: string[];
}

const OWN_INDEX = ['-c', 'core.splitIndex=false', '-c', 'core.safecrlf=false'];

/**
 * The tree that `git add -A` would make.
 * The index and the new objects go to `scratch`, so the checkout is untouched.
 */
export async function stageWorkingTree(location: string, scratch: string): Promise<Staged> {
  const own = await userGit(location, ['rev-parse', '--git-path', 'index', '--git-path', 'objects']);
  const [index = '', objects = ''] = own.split('\n').map((path) => resolve(location, path));
  const env = { GIT_INDEX_FILE: join(scratch, 'index'), GIT_OBJECT_DIRECTORY: join(scratch, 'objects') };
  await mkdir(join(scratch, 'objects/info'), { recursive: true });
  await writeFile(join(scratch, 'objects/info/alternates'), objects);
  // The copy keeps its time, because git compares it with each entry's to find edits that the index may have missed.
  if (existsSync(index)) await cp(index, env.GIT_INDEX_FILE, { preserveTimestamps: true });

  const options = { cwd: location, env, asUser: true };
  const excluded = ALWAYS_IGNORED.map((name) => `--exclude=${name}`);
  const listing = await gitBytes(['ls-files', '-z', '-m', '-d', '-o', '--exclude-standard', ...excluded], options);
  const stale = await staleSubmodules(location, splitNul(listing));
  // One character a byte, since a name need not be UTF-8.
  const names = splitNul(listing.toString('latin1'));
  const kept = names.filter((name) => !stale.includes(Buffer.from(name, 'latin1').toString()));
  await git([...OWN_INDEX, 'update-index', '-z', '--add', '--remove', '--replace', '--stdin'], {
    ...options,
    input: Buffer.from(kept.map((name) => `${name}\0`).join(''), 'latin1'),
  });
  const nested = splitNul(listing).filter((path) => path.endsWith('/'));
  return { tree: await git([...OWN_INDEX, 'write-tree'], options), options, nested, stale };
}

/** Each path's attributes, by the `.gitattributes` files of a tree. */
export function attributesIn(
  disk: Disk,
  history: GitOptions,
  tree: string,
  paths: string[],
): Promise<Map<string, Attributes>> {
  return disk.withScratch(async (scratch) => {
    const options = { ...history, env: { ...history.env, GIT_INDEX_FILE: join(scratch, 'index') } };
    await git([...OWN_INDEX, 'read-tree', '--no-sparse-checkout', tree], options);
    const input = paths.map((path) => `${path}\0`).join('');
    return parseAttributes(await git(['check-attr', '--cached', '-a', '-z', '--stdin'], { ...options, input }));
  });
}

/** Changes that come from git, in the form that a draft has. `paths` are the base's. */
export async function asDraft(disk: Disk, source: Source, paths: string[], stored: Changes): Promise<Changes> {
  if (source.kind !== 'repo' || !source.conversions) return stored;
  const { conversions } = source;
  if (!mayConvert(conversions, [...paths, ...stored.files.map(({ path }) => path)])) return stored;
  return fromStoredForm({ disk, store: await openStore(disk, source) }, { ...source, conversions }, stored);
}
