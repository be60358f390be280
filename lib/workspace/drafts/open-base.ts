import { statSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { hashOf } from '../../common/hash.js';
import { isWithin } from '../../common/paths.js';
import { unwatched, waitingFor, type Waits } from '../../common/waits.js';
import { hiddenPaths } from '../../judging/paths/hidden.js';
import type { Rubric } from '../../rubric/rubric.js';
import type { LoopSpec } from '../../spec/spec.js';
import { Disk } from '../disk/disk.js';
import { type Base, checkOut, type Contents, readContents } from '../git/base.js';
import { openStore } from '../git/open-store.js';
import { baseKey, storeObject } from '../git/store.js';

// Every step opens its base, and over 20,000 files none of this is cheap.
const contents = sharedReads<Contents>();
const views = sharedReads<Pick<Base, 'key' | 'files' | 'hidden'>>();

/** Callers that ask at once share one read, which is their `context`. A failure is not kept. */
function sharedReads<T extends object>(): LRUCache<string, T, () => Promise<T>> {
  // A read that is evicted before it ends must still finish, because callers wait for it.
  return new LRUCache({ max: 8, ignoreFetchAbort: true, fetchMethod: (_key, _old, { context }) => context() });
}

/** A loop's base on this machine, with the rubric and what belongs to it left out of its workspaces. */
export async function openBase(
  disk: Disk,
  { source, rubricLocation }: Pick<LoopSpec, 'source' | 'rubricLocation'>,
  rubric: Rubric,
  waits: Waits = unwatched(),
): Promise<Base> {
  const store = await waitingFor(waits, 'git', () => openStore(disk, source, waits.signal));
  // A store that was made anew lacks what reading a document has put into the old one.
  const storeKey = `${store.dir} ${statSync(join(store.dir, 'HEAD')).ctimeMs}`;
  const {
    tree,
    files: all,
    submodules,
  } = await contents.forceFetch(storeKey, { context: () => readContents(store, source) });
  const workDir = source.kind === 'repo' ? source.dir : '';
  // The key has the parsed rubric and not its version, since two releases may parse one version differently.
  const viewKey = hashOf(store.dir, workDir, rubric, rubricLocation);
  const readView = async (): Promise<Pick<Base, 'key' | 'files' | 'hidden'>> => {
    const hidden =
      source.kind === 'repo' ? await hiddenPaths({ store, source, files: all }, rubric, rubricLocation) : [];
    const leftOut = hidden.filter((path) => all.has(path));
    const files = new Map(all);
    for (const path of leftOut) files.delete(path);
    const mayBeEmpty = workDir !== '' && leftOut.some((path) => isWithin(path, workDir));
    return { key: `${baseKey(source)}-${hashOf(leftOut, ...(mayBeEmpty ? [workDir] : []))}`, files, hidden };
  };
  const { key, files, hidden } = await views.forceFetch(viewKey, { context: readView });
  const dir = await disk.cached(`${key}-tree`, async (fresh) => {
    if (source.kind === 'document' && source.content !== null) storeObject(store, 'blob', Buffer.from(source.content));
    await checkOut(store, fresh, { from: source.kind === 'repo' ? tree : null, all, files, submodules });
    // It may have held nothing but its rubric.
    await mkdir(join(fresh, 'work', workDir), { recursive: true });
  });
  return { key, store, tree, files, hidden, submodules, template: { dir, pinnedTo: null } };
}
