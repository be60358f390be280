import { waitingFor, type Waits } from '../lib/common/waits.js';
import { openBase } from '../lib/drafts/open-base.js';
import { storedTree } from '../lib/git/convert-draft.js';
import type { Store } from '../lib/git/store.js';
import { treeOf } from '../lib/git/tree.js';
import { type Draft, withContent } from '../lib/ledger/drafts.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { rubricOfLoop } from '../lib/ledger/rubric-versions.js';
import type { Services } from './services.js';

/** The tree that a commit of a judged draft has, and the store that holds it. */
export async function treeToStore(
  { ledger, disk }: Services,
  loop: LoopRecord,
  draft: Draft,
  waits: Waits,
): Promise<{ tree: string; store: Store }> {
  const base = await openBase(disk, loop.spec, await rubricOfLoop(ledger, loop, draft.version), waits);
  const changes = await withContent(ledger, loop.id, draft.changes);
  const judged = await treeOf(disk, base, changes);
  if (judged !== draft.draft) throw new Error('The stored changes do not give the draft that was judged.');
  const job = {
    disk,
    base,
    source: loop.spec.source,
    committed: loop.spec.contract.given?.committed,
    signal: waits.signal,
  };
  const converted = await waitingFor(waits, 'git', () => storedTree(job, changes));
  return { tree: converted ?? judged, store: base.store };
}
