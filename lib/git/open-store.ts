import type { Disk } from '../disk/disk.js';
import type { Source } from '../types/options.js';
import { convertBase } from './convert-base.js';
import { fetchCommit } from './fetch.js';
import { assertReachable, baseKey, formatOf, initRepository, type Store } from './store.js';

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
