import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { memoOf } from '../common/recent.js';
import { type Disk, hashOf } from '../disk/disk.js';
import { type Template, TEMPLATE_PARTS } from '../disk/workspace.js';
import { hiddenPaths } from '../paths/hidden.js';
import type { LoopSpec, Source } from '../types/options.js';
import type { Rubric } from '../types/rubric.js';
import { git, gitScript } from './git.js';
import {
  baseKey,
  initRepository,
  listTree,
  openStore,
  type Store,
  storeBlob,
  SUBMODULE_MODE,
  type TreeEntry,
} from './store.js';

/** What a loop starts from, and how its workspaces show it. */
export interface Base {
  /** Names this base with these paths hidden. */
  key: string;
  store: Store;
  /** The real tree, hidden files and all. A draft is this tree with changes. */
  tree: string;
  /** What a workspace holds: submodules filled in, hidden files left out. */
  files: Map<string, TreeEntry>;
  /** Where the rubric and its files are, or would be, and the other rubrics beside it. */
  hidden: string[];
  submodules: string[];
  template: Template;
}

type Contents = Pick<Base, 'tree' | 'files' | 'submodules'>;

const views = memoOf<Base['files']>();
const RECENT_BASES = 8;
const recent = new Map<string, Promise<Contents>>();

export const IDENTITY = {
  GIT_AUTHOR_NAME: 'Countersign',
  GIT_AUTHOR_EMAIL: 'countersign@localhost',
  GIT_COMMITTER_NAME: 'Countersign',
  GIT_COMMITTER_EMAIL: 'countersign@localhost',
};

export async function openBase(
  disk: Disk,
  { source, rubricLocation }: Pick<LoopSpec, 'source' | 'rubricLocation'>,
  rubric: Rubric,
): Promise<Base> {
  const store = await openStore(disk, source);
  const { tree, files: all, submodules } = await remembered(store, source);
  const hidden = source.kind === 'repo' ? await hiddenPaths({ store, source, files: all }, rubric, rubricLocation) : [];
  const left = hidden.filter((path) => all.has(path));
  const key = `${baseKey(source)}-${hashOf(left)}`;
  const files = views(all, key, () => {
    const shown = new Map(all);
    for (const path of left) shown.delete(path);
    return shown;
  });
  const dir = await disk.cached(`${key}-tree`, async (fresh) => {
    if (source.kind === 'document' && source.content !== null) await storeBlob(store, Buffer.from(source.content));
    await checkOut(store, fresh, { from: source.kind === 'repo' ? tree : null, all, files, submodules });
  });
  return { key, store, tree, files, hidden, submodules, template: { dir, pinnedTo: null } };
}

function remembered(store: Store, source: Source): Promise<Contents> {
  const contents = recent.get(store.dir) ?? readContents(store, source);
  recent.delete(store.dir);
  recent.set(store.dir, contents);
  contents.catch(() => recent.delete(store.dir));
  for (const dir of [...recent.keys()].slice(0, -RECENT_BASES)) recent.delete(dir);
  return contents;
}

async function readContents(store: Store, source: Source): Promise<Contents> {
  if (source.kind === 'document') {
    const blob = source.content === null ? null : await storeBlob(store, Buffer.from(source.content));
    const tree = await git(['mktree', '-z'], {
      cwd: store.dir,
      input: blob ? `100644 blob ${blob}\t${source.name}\0` : '',
    });
    return { tree, files: await listTree(store.dir, tree), submodules: [] };
  }
  const [tree, files] = await Promise.all([
    git(['rev-parse', `${source.commit}^{tree}`], { cwd: store.dir }),
    listTree(store.dir, source.commit),
  ]);
  const submodules: string[] = [];
  // A Map's iterator also visits what is added to it, which takes care of nested submodules.
  for (const [path, { mode, blob }] of files) {
    if (mode !== SUBMODULE_MODE) continue;
    files.delete(path);
    submodules.push(path);
    const fetched = await git(['rev-parse', '-q', '--verify', `${blob}^{tree}`], { cwd: store.dir, allow: [1] });
    if (fetched) for (const [inner, entry] of await listTree(store.dir, fetched)) files.set(`${path}/${inner}`, entry);
  }
  return { tree, files, submodules };
}

// The workspace's repository gets a pack of its own: a link to the store would expose hidden files and other drafts.
const CHECK_OUT = `
export GIT_INDEX_FILE=$1/.git/index
[ -z "$2" ] || git read-tree "$2"
git update-index -z --index-info
tree=$(git write-tree)
echo "$tree" | git pack-objects -q --revs --window=0 "$1/.git/objects/pack/pack" >/dev/null
cd "$1"
git config core.bare false
git checkout-index -afu
git update-ref HEAD "$(git commit-tree -m Base "$tree")"`;

async function checkOut(
  store: Store,
  dir: string,
  view: { from: string | null; all: Base['files']; files: Base['files']; submodules: string[] },
): Promise<void> {
  for (const part of TEMPLATE_PARTS) await mkdir(join(dir, part));
  const root = join(dir, 'work');
  await initRepository(join(root, '.git'), store.format);
  const inSubmodule = (path: string): boolean => view.submodules.some((folder) => path.startsWith(`${folder}/`));
  const removed = [...view.submodules, ...[...view.all.keys()].filter((path) => !view.files.has(path))];
  const added = [...view.files].filter(([path]) => view.from === null || inSubmodule(path));
  const input = indexInfo(store, [...removed.map((path) => [path, null] as const), ...added]);
  await gitScript(CHECK_OUT, [root, view.from ?? ''], { cwd: store.dir, input, env: IDENTITY });
}

/** The input of `git update-index -z --index-info`. Null removes a path. */
export function indexInfo({ format }: Store, entries: (readonly [string, TreeEntry | null])[]): string {
  const nothing = { mode: '0', blob: '0'.repeat(format === 'sha1' ? 40 : 64) };
  return entries.map(([path, entry]) => `${(entry ?? nothing).mode} ${(entry ?? nothing).blob}\t${path}\0`).join('');
}
