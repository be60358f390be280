import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Source } from '../../spec/spec.js';
import { type Template, TEMPLATE_PARTS } from '../disk/workspace.js';
import type { Changes } from '../draft.js';
import { git, gitScript, listTree, SUBMODULE_MODE, type TreeEntry } from './git.js';
import { checkoutRecord, initRepository, type Store, storeObject } from './store.js';

/** What a loop starts from, and how its workspaces show it. */
export interface Base {
  /** Names this base with these paths hidden. */
  key: string;
  store: Store;
  /** The whole tree as a checkout shows it, hidden files and all. A draft is this tree with changes. */
  tree: string;
  /** What a workspace holds: submodules filled in, hidden files left out. */
  files: Map<string, TreeEntry>;
  /** Where the rubric and its files are, or would be, and the other rubrics beside it. */
  hidden: string[];
  submodules: string[];
  template: Template;
  /** Set on a view of the base with changes: their content, which the template lacks. */
  changed?: Changes['blobs'];
}

export type Contents = Pick<Base, 'tree' | 'files' | 'submodules'>;

export const IDENTITY = {
  GIT_AUTHOR_NAME: 'Countersign',
  GIT_AUTHOR_EMAIL: 'countersign@localhost',
  GIT_COMMITTER_NAME: 'Countersign',
  GIT_COMMITTER_EMAIL: 'countersign@localhost',
};

/** The text of one of the base's files. Empty for a link, and where there is none. */
export function textInBase(base: Base, path: string): string {
  if (!base.files.get(path)?.mode.startsWith('100')) return '';
  return changedText(base, path) ?? readFileSync(join(base.template.dir, 'work', path), 'utf8');
}

export function linkInBase(base: Base, path: string): string {
  return changedText(base, path) ?? readlinkSync(join(base.template.dir, 'work', path));
}

function changedText({ files, changed }: Base, path: string): string | undefined {
  const content = changed?.get(files.get(path)?.blob ?? '');
  return content && Buffer.from(content).toString();
}

/** A view for reading alone: the base as it would be with these changes. */
export function withChanges(base: Base, { files: changes, blobs }: Changes): Base {
  const files = new Map(base.files);
  for (const { path, file } of changes) {
    if (file) files.set(path, file);
    else files.delete(path);
  }
  return { ...base, files, changed: new Map([...(base.changed ?? []), ...blobs]) };
}

export async function readContents(store: Store, source: Source): Promise<Contents> {
  if (source.kind === 'document') {
    const blob = source.content === null ? null : storeObject(store, 'blob', Buffer.from(source.content));
    const tree = await git(['mktree', '-z'], {
      cwd: store.dir,
      input: blob ? `100644 blob ${blob}\t${source.name}\0` : '',
    });
    return { tree, files: await listTree(store.dir, tree), submodules: [] };
  }
  const checkedOut = checkoutOf(store, source.commit);
  const [tree, files] = await Promise.all([
    git(['rev-parse', checkedOut], { cwd: store.dir }),
    listTree(store.dir, checkedOut),
  ]);
  const submodules: string[] = [];
  // A Map's iterator also visits what is added to it, which takes care of nested submodules.
  for (const [path, { mode, blob }] of files) {
    if (mode !== SUBMODULE_MODE) continue;
    files.delete(path);
    submodules.push(path);
    const fetched = await git(['rev-parse', '-q', '--verify', checkoutOf(store, blob)], { cwd: store.dir, allow: [1] });
    if (fetched) for (const [inner, entry] of await listTree(store.dir, fetched)) files.set(`${path}/${inner}`, entry);
  }
  return { tree, files, submodules };
}

function checkoutOf(store: Store, commit: string): string {
  const record = checkoutRecord(store, commit);
  return existsSync(record) ? readFileSync(record, 'utf8') : `${commit}^{tree}`;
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

export async function checkOut(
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
  const input = indexInfo(store, [
    ...removed.map((path) => ({ path, file: null })),
    ...added.map(([path, file]) => ({ path, file })),
  ]);
  await gitScript(CHECK_OUT, [root, view.from ?? ''], { cwd: store.dir, input, env: IDENTITY });
}

/** The input of `git update-index -z --index-info`. A null `file` removes its path. */
export function indexInfo({ format }: Store, entries: { path: string; file: TreeEntry | null }[]): string {
  const nothing = { mode: '0', blob: '0'.repeat(format === 'sha1' ? 40 : 64) };
  // Deletions first, so that a file can take the place of a folder.
  const ordered = [...entries.filter(({ file }) => !file), ...entries.filter(({ file }) => file)];
  const lines = ordered.map(({ path, file }) => {
    const { mode, blob } = file ?? nothing;
    return `${mode} ${blob}\t${path}\0`;
  });
  return lines.join('');
}
