import { textInBase } from '../../workspace/git/base.js';
import { attributesIn } from '../../workspace/git/changes.js';
import { leftoverMarkers } from '../../workspace/git/markers.js';
import { treeOf } from '../../workspace/git/tree.js';
import type { Changes } from '../../workspace/draft.js';
import type { Harness } from './harness.js';

/**
 * The files to which a draft adds conflict markers. Those of an accepted draft were shipped, or are the bar's `conflicts`.
 * The draft's own attributes apply, since `.gitattributes` is guarded.
 */
export async function filesWithNewMarkers({ disk, base, bar }: Harness, draft: Changes): Promise<string[]> {
  const earlierForms = async (path: string): Promise<Uint8Array[]> => {
    const accepted = bar.accepted.flatMap(({ changes }) => changes.find((one) => one.path === path)?.file ?? []);
    return [Buffer.from(textInBase(base, path)), ...accepted.flatMap(({ blob }) => bar.blobs.get(blob) ?? [])];
  };
  const found = await leftoverMarkers(draft, {
    earlierForms,
    attributesOf: async (paths) => attributesIn(disk, { cwd: base.store.dir }, await treeOf(disk, base, draft), paths),
  });
  return found.map(({ path }) => path);
}
