import { existsSync } from 'node:fs';
import { mkdir, readFile, stat } from 'node:fs/promises';
import { basename, posix, relative, resolve } from 'node:path';
import { InputError, messageOf, StepError } from '../lib/common/errors.js';
import { LIMITS, MIB } from '../lib/common/limits.js';
import type { Source, StartOptions } from '../lib/spec/spec.js';
import type { Disk } from '../lib/workspace/disk/disk.js';
import { IDENTITY } from '../lib/workspace/git/base.js';
import { conversionsOf } from '../lib/workspace/git/converter.js';
import { gitBytes, gitScript, listTree, withoutPasswords } from '../lib/workspace/git/git.js';
import { openStore } from '../lib/workspace/git/open-store.js';
import { findRepository, NoCommit, resolveCommit } from '../lib/workspace/git/repository.js';
import { isCheckout } from '../lib/workspace/git/store.js';

/** The files of one commit. */
export interface Files {
  paths: string[];
  read: (path: string) => Promise<Buffer>;
}

/** What a loop or a `check` starts from, with the files of its base. */
export interface OpenSource extends Files {
  source: Source;
  /** The repository or the document's path, as it is shown. */
  label: string;
}

export const NO_FILES: Files = { paths: [], read: () => Promise.reject(new Error('A document has no other files.')) };

export async function filesOf(gitDir: string, commit: string, asUser = true): Promise<Files> {
  return {
    paths: [...(await listTree(gitDir, commit, asUser)).keys()],
    read: (path) => gitBytes(['cat-file', 'blob', `${commit}:${path}`], { cwd: gitDir, asUser }),
  };
}

/** The root of a source's checkout, or null where it has none on this machine. */
export function checkoutOf(source: Source): string | null {
  return source.kind === 'repo' && isCheckout(source.location) ? source.location : null;
}

export type SourceOptions = Pick<StartOptions, 'repo' | 'base' | 'dir' | 'document'>;

export async function openSource(options: SourceOptions, cwd: string, disk: Disk): Promise<OpenSource> {
  if (options.document !== undefined) return openDocument(resolve(cwd, options.document));
  const { prefix, ...repository } = await findRepository(options.repo ?? '.', cwd);
  const [commit, conversions] = await Promise.all([
    resolveCommit(repository, options.base ?? 'HEAD'),
    conversionsOf(repository),
  ]);
  const whole = { kind: 'repo', ...repository, commit, dir: '', conversions } as const;
  const isLocal = repository.host !== null;
  const gitDir = isLocal ? repository.location : (await openStore(disk, whole).catch(asInputError)).dir;
  const { paths, read } = await filesOf(gitDir, commit, isLocal);

  // A `repo` that names a folder of a monorepo means that folder; the current folder alone does not.
  const asked = options.dir ?? (options.repo === undefined ? '' : prefix);
  const relativePath = posix.isAbsolute(asked) ? relative(repository.location, asked) : asked;
  const dir = asked === '' ? '' : findFolder(relativePath, prefix, paths);
  if (dir === undefined) throw new InputError(`The base has no folder "${asked}". Only what is committed counts.`);
  return {
    source: { ...whole, dir: dir === '.' ? '' : dir },
    label: withoutPasswords(repository.location),
    paths,
    read,
  };
}

/** Looks below `prefix` first, and then at the repository's root. `paths` are the base's files. */
function findFolder(asked: string, prefix: string, paths: string[]): string | undefined {
  const candidates = [posix.join(prefix, asked), posix.normalize(asked)].map((path) => path.replace(/\/$|^\.$/g, ''));
  const isRoot = (folder: string): boolean => folder === '' || folder === '.';
  return candidates.find((folder) => isRoot(folder) || paths.some((path) => path.startsWith(`${folder}/`)));
}

export function asInputError(error: unknown): never {
  throw error instanceof StepError ? new InputError(`${error.message} ${error.detail}`) : error;
}

async function openDocument(path: string): Promise<OpenSource> {
  // The byte-order mark stays: a document's bytes are the writer's to change, not ours.
  const content = existsSync(path) ? await readText(path, LIMITS.documentBytes, { ignoreBOM: true }) : null;
  const source = { kind: 'document', name: basename(path), content } as const;
  return { source, label: path, ...NO_FILES };
}

/** A file of the user's: a task, a document. */
export async function readText(
  path: string,
  maxBytes: number,
  options: { ignoreBOM?: boolean; fatal?: boolean } = {},
): Promise<string> {
  try {
    if ((await stat(path)).size > maxBytes) throw new Error(`it is over the limit of ${maxBytes / MIB} MiB`);
    return new TextDecoder('utf-8', { fatal: true, ...options }).decode(await readFile(path));
  } catch (error) {
    throw new InputError(`${path} cannot be read as UTF-8 text: ${messageOf(error)}`);
  }
}

export async function readTask(path: string): Promise<string> {
  return (await readText(path, LIMITS.taskBytes)).replaceAll('\r\n', '\n').trim();
}

const SNAPSHOT = `
git init -q --template=
git add -A
git update-ref HEAD "$(git commit-tree -m Snapshot "$(git write-tree)")"
git config core.bare true
git config --unset core.worktree`;

/** As `openSource`, but a folder with no commit yet, or no repository, is first copied into one of our own. */
export async function openWorkingTree(options: SourceOptions, cwd: string, disk: Disk): Promise<OpenSource> {
  try {
    return await openSource(options, cwd, disk);
  } catch (error) {
    const isAnyFolder = options.repo === undefined && options.base === undefined && options.document === undefined;
    if (!isAnyFolder || !(error instanceof NoCommit)) throw error;
  }
  const repo = disk.scratchPath();
  await mkdir(repo, { recursive: true, mode: 0o700 });
  await gitScript(SNAPSHOT, [], { cwd, env: { ...IDENTITY, GIT_DIR: repo, GIT_WORK_TREE: cwd } });
  return openSource({ ...options, repo }, cwd, disk);
}
