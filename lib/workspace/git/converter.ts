import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { messageOf, StepError } from '../../common/errors.js';
import type { Conversions } from '../../spec/spec.js';
import type { Disk } from '../disk/disk.js';
import { indexInfo } from './base.js';
import { git, GitError, listTree, splitNul, type TreeEntry, withoutPasswords } from './git.js';
import { gitFolderOf, type Repository, userGit } from './repository.js';
import { isCheckout, type Store } from './store.js';

const KEYS = String.raw`^(filter\..*\.(clean|smudge|process)|core\.(autocrlf|eol|attributesfile))$`;

export function isAttributesFile(path: string): boolean {
  return posix.basename(path) === '.gitattributes';
}

/** The settings that bear on conversions. A URL has only those of the user and the system. */
async function conversionSettings({ location, host }: Repository): Promise<Map<string, string>> {
  const found = await userGit(host === null ? '/' : location, ['config', '-z', '--get-regexp', KEYS], [1]);
  const entries = splitNul(found).map((entry) => {
    const [key = '', value = 'true'] = entry.split('\n');
    return [key, value] as const;
  });
  return new Map(entries);
}

/** The filters that are set up. One with only a `smudge` command does not count, since it would store plain text. */
function filtersIn(settings: Map<string, string>): string[] {
  const names = new Set<string>();
  for (const [key, command] of settings) {
    const name = /^filter\.(.*)\.(clean|process)$/.exec(key)?.[1];
    if (name && command) names.add(name);
  }
  return [...names].toSorted();
}

export async function conversionsOf(repository: Repository): Promise<Conversions> {
  const settings = await conversionSettings(repository);
  const attributesFiles = [
    join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/attributes'),
    ...(repository.host === null ? [] : [join(gitFolderOf(repository.location), 'info/attributes')]),
  ];
  const lineEndings = ['core.autocrlf', 'core.eol'].filter((key) => (settings.get(key) ?? 'false') !== 'false');
  return {
    filters: filtersIn(settings),
    settings: lineEndings.map((key) => `${key}=${settings.get(key)}`),
    hasOwnAttributes: settings.has('core.attributesfile') || attributesFiles.some((file) => existsSync(file)),
  };
}

/** False where git surely leaves every one of a tree's paths as it is, which spares asking it. */
export function mayConvert(conversions: Conversions, paths: string[]): boolean {
  return conversions.hasOwnAttributes || conversions.settings.length > 0 || paths.some(isAttributesFile);
}

/** A commit in our store, and the repository whose settings convert its files. */
export interface Convertible extends Repository {
  commit: string;
  conversions: Conversions;
}

export interface ConverterContext {
  disk: Disk;
  store: Store;
  signal?: AbortSignal;
}

export type Attributes = Map<string, string>;

/** The user's git gets an index and a work tree of ours, for which these settings of theirs were not meant. */
const PLAIN_INDEX = ['core.sparseCheckout=false', 'core.splitIndex=false', 'core.safecrlf=false'];

/**
 * Has the user's git convert files, with their filters and keys, into our store. A filter runs outside the sandbox,
 * and may be a script of the repository. So the folder that it runs in never holds a file that a writer made.
 */
export class Converter {
  private hasScripts = false;

  private constructor(
    private readonly context: ConverterContext,
    private readonly from: Convertible,
    private readonly scratch: string,
    private readonly settings: Map<string, string>,
  ) {}

  /** Runs `work` with a converter whose index holds the commit's tree. */
  static use<T>(context: ConverterContext, from: Convertible, work: (converter: Converter) => Promise<T>): Promise<T> {
    return context.disk.withScratch(async (scratch) => {
      await mkdir(join(scratch, 'base'));
      const converter = new Converter(context, from, scratch, await conversionSettings(from));
      try {
        const init = ['init', '-q', '--bare', '--template=', `--object-format=${context.store.format}`];
        if (from.host === null) await git([...init, converter.gitDir], { cwd: '/' });
        await converter.ours(['read-tree', from.commit]);
        return await work(converter);
      } catch (error) {
        if (!(error instanceof GitError)) throw error;
        const cause = `Git cannot convert the files of ${withoutPasswords(from.location)} as their attributes ask.`;
        throw new StepError({ kind: 'person' }, `${cause} Mend that, then retry.`, messageOf(error));
      }
    });
  }

  /** Puts entries in the index as they are. */
  async stage(entries: { path: string; file: TreeEntry | null }[]): Promise<void> {
    if (entries.length > 0)
      await this.ours(['update-index', '-z', '--index-info'], indexInfo(this.context.store, entries));
  }

  writeTree(): Promise<string> {
    return this.ours(['write-tree']);
  }

  /** Each path's attributes, by the `.gitattributes` files in the index. A path that has none is left out. */
  async attributesOf(paths: string[]): Promise<Map<string, Attributes>> {
    return parseAttributes(await this.theirs(['check-attr', '--cached', '-a', '-z', '--stdin'], listOf(paths)));
  }

  /** The filter that git will run on a file, if any. */
  filterOf(attributes: Attributes | undefined): string | null {
    const name = attributes?.get('filter');
    if (name === undefined) return null;
    if (filtersIn(this.settings).includes(name)) return name;
    if (!this.from.conversions.filters.includes(name)) return null;
    const cause = `The loop began with the git filter "${name}", and this worker's git has no command for it.`;
    throw new StepError({ kind: 'person' }, `${cause} Set it up here, then retry.`);
  }

  /**
   * Checks the base out, for filters that are its scripts.
   * Call it before staging any writer's file but `.gitattributes`.
   */
  async provideScripts(): Promise<void> {
    if (!this.hasScripts) await this.ours(['checkout-index', '-af']);
    this.hasScripts = true;
  }

  /** Gives the blob that `git add` would store of a file with a filter. */
  clean(path: string, content: Uint8Array, filter: string): Promise<string> {
    // Otherwise git stores the plain file where the filter fails.
    const strictly = ['-c', `filter.${filter}.required=true`];
    return this.theirs([...strictly, 'hash-object', '-w', '--stdin', `--path=${path}`], content);
  }

  /** Stages files with no filter as `git add` would. Whether it changes line endings depends on what the index held. */
  async add(files: { path: string; content: Uint8Array }[]): Promise<Map<string, TreeEntry>> {
    const tree = join(this.scratch, 'draft');
    await mkdir(tree);
    for (const { path, content } of files) {
      await mkdir(dirname(join(tree, path)), { recursive: true });
      await writeFile(join(tree, path), content);
    }
    await this.theirs(
      ['update-index', '--add', '--replace', '-z', '--stdin'],
      listOf(files.map(({ path }) => path)),
      tree,
    );
    return listTree(this.context.store.dir, await this.writeTree());
  }

  /** Checks staged files out under temporary names. Gives the path of each, in order. */
  async checkOut(paths: string[]): Promise<string[]> {
    const made = splitNul(await this.theirs(['checkout-index', '--temp', '-z', '--stdin'], listOf(paths)));
    return made.map((line) => join(this.scratch, 'base', line.slice(0, line.indexOf('\t'))));
  }

  /** Puts files in the store as they are. Gives their blobs, in order. */
  async store(places: string[]): Promise<string[]> {
    return (await this.ours(['hash-object', '-w', '--no-filters', '--stdin-paths'], places.join('\n'))).split('\n');
  }

  /** Of a repository that is a URL, the content of LFS files has to be sent apart from the commit. */
  async pushLfsContent(pointerBlobs: string[]): Promise<void> {
    const pointers = await this.ours(['cat-file', '--batch'], pointerBlobs.join('\n'));
    const ids = pointers.match(/(?<=^oid sha256:)[\da-f]{64}$/gm) ?? [];
    if (ids.length > 0) await this.theirs(['lfs', 'push', '--object-id', 'origin', ...ids]);
  }

  private get gitDir(): string {
    const { location, host } = this.from;
    if (host === null) return join(this.scratch, 'git');
    return isCheckout(location) ? join(location, '.git') : location;
  }

  private ours(args: string[], input?: string): Promise<string> {
    const cwd = join(this.scratch, 'base');
    const env = { GIT_DIR: this.context.store.dir, GIT_WORK_TREE: cwd, GIT_INDEX_FILE: join(this.scratch, 'index') };
    return git(args, { cwd, env, input });
  }

  private theirs(args: string[], input?: string | Uint8Array, cwd = join(this.scratch, 'base')): Promise<string> {
    const { store, signal } = this.context;
    const { location, host, conversions } = this.from;
    const env = {
      GIT_DIR: this.gitDir,
      GIT_WORK_TREE: cwd,
      GIT_INDEX_FILE: join(this.scratch, 'index'),
      GIT_OBJECT_DIRECTORY: join(store.dir, 'objects'),
    };
    const remote = host === null ? [`remote.origin.url=${location}`] : [];
    const lineEndings = ['core.autocrlf=false', 'core.eol=native', ...conversions.settings];
    const settings = [...PLAIN_INDEX, ...lineEndings, ...remote].flatMap((setting) => ['-c', setting]);
    return git([...settings, ...args], { cwd, env, input, signal, asUser: true });
  }
}

/** Reads the output of `git check-attr -a -z`, by path. An attribute that is unset is left out. */
export function parseAttributes(output: string): Map<string, Attributes> {
  const fields = output.split('\0');
  const found = new Map<string, Attributes>();
  for (let i = 0; i + 2 < fields.length; i += 3) {
    const [path = '', name = '', value = ''] = fields.slice(i, i + 3);
    if (value !== 'unset') found.set(path, (found.get(path) ?? new Map<string, string>()).set(name, value));
  }
  return found;
}

function listOf(paths: string[]): string {
  return paths.map((path) => `${path}\0`).join('');
}
