import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasUnreadableName } from '../../common/paths.js';
import type { Source } from '../../spec/spec.js';
import type { Disk } from '../disk/disk.js';
import {
  type Attributes,
  conversionsOf,
  Converter,
  type ConverterContext,
  type Convertible,
  mayConvert,
} from './converter.js';
import { git, listTree, SUBMODULE_MODE, type TreeEntry } from './git.js';
import {
  assertReachable,
  baseKey,
  checkoutRecord,
  fetchCommit,
  formatOf,
  initRepository,
  isCheckout,
  type Store,
} from './store.js';

// Fills the store with a base, as the user's checkout would show it.

/** The store of a base, which is filled at its first use on this machine. */
export async function openStore(disk: Disk, source: Source, signal?: AbortSignal): Promise<Store> {
  const format = source.kind === 'repo' ? formatOf(source.commit) : 'sha1';
  const fill = async (dir: string): Promise<void> => {
    await initRepository(dir, format);
    if (source.kind === 'document') return;
    assertReachable(source);
    await fetchCommit({ store: dir, signal }, [source.location], source.commit);
    const { conversions } = source;
    if (conversions) await convertBase({ disk, store: { dir, format }, signal }, { ...source, conversions });
  };
  return { dir: await disk.cached(`${baseKey(source)}-store`, fill, signal), format };
}

/** Notes in the store which tree a checkout of the commit would give, and likewise for its submodules. */
async function convertBase(context: ConverterContext, from: Convertible): Promise<void> {
  const { store } = context;
  const files = await listTree(store.dir, from.commit);
  if (mayConvert(from.conversions, [...files.keys()])) {
    const tree = await Converter.use(context, from, (converter) => checkedOut(converter, from, files));
    await writeFile(checkoutRecord(store, from.commit), tree);
  }
  for (const [path, { mode, blob: commit }] of files) {
    const submodule = { location: join(from.location, path), host: from.host };
    if (mode !== SUBMODULE_MODE || !isCheckout(submodule.location)) continue;
    const isFetched = await git(['rev-parse', '-q', '--verify', `${commit}^{tree}`], { cwd: store.dir, allow: [1] });
    if (isFetched) await convertBase(context, { ...submodule, commit, conversions: await conversionsOf(submodule) });
  }
}

async function checkedOut(converter: Converter, from: Convertible, files: Map<string, TreeEntry>): Promise<string> {
  const plain = [...files].filter(([path, { mode }]) => mode.startsWith('100') && !hasUnreadableName(path));
  const attributes = await converter.attributesOf(plain.map(([path]) => path));
  const isFiltered = (path: string): boolean => converter.filterOf(attributes.get(path)) !== null;
  const makesCrlf = from.conversions.settings.some((setting) => !/=(input|lf|native)$/.test(setting));
  const changing = plain.filter(([path]) => makesCrlf || isFiltered(path) || changesText(attributes.get(path)));
  if (changing.length === 0) return converter.writeTree();

  const paths = changing.map(([path]) => path);
  if (paths.some(isFiltered)) await converter.provideScripts();
  const blobs = await converter.store(await converter.checkOut(paths));
  await converter.stage(changing.map(([path, { mode }], i) => ({ path, file: { mode, blob: blobs[i] ?? '' } })));
  return converter.writeTree();
}

function changesText(attributes: Attributes = new Map()): boolean {
  return attributes.get('eol') === 'crlf' || attributes.has('ident') || attributes.has('working-tree-encoding');
}
