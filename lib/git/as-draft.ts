import type { Disk } from '../disk/disk.js';
import type { Changes } from '../types/draft.js';
import type { Source } from '../types/options.js';
import { mayConvert } from './conversions.js';
import { fromStoredForm } from './convert-draft.js';
import { openStore } from './open-store.js';

/** Changes that come from git, in the form that a draft has. `paths` are the base's. */
export async function asDraft(disk: Disk, source: Source, paths: string[], stored: Changes): Promise<Changes> {
  if (source.kind !== 'repo' || !source.conversions) return stored;
  const { conversions } = source;
  if (!mayConvert(conversions, [...paths, ...stored.files.map(({ path }) => path)])) return stored;
  return fromStoredForm({ disk, store: await openStore(disk, source) }, { ...source, conversions }, stored);
}
