import { documentText } from '../lib/gate/document.js';
import type { Harness } from '../lib/gate/testbed.js';
import { writeTree } from '../lib/git/tree.js';
import { droppedInReview, stillDropped } from '../lib/judges/sort-write.js';
import { draftsOf, saveDraft } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { replaceRequest, type StoredRequest } from '../lib/ledger/requests.js';
import type { Changes, Dropped } from '../lib/types/draft.js';
import { droppedWarning } from '../lib/views/wording.js';
import type { Attempt } from './attempt.js';

/** Stores a round's draft, with what it asks of a person. Resolves to the draft's hash. */
export async function storeDraft(
  current: Attempt,
  harness: Harness,
  changes: Changes,
  leftOut: Dropped[],
  request: Omit<StoredRequest, 'draft' | 'answer'> | null,
): Promise<string> {
  const { loop, round, rubric } = current;
  const dropped = loop.spec.contract.hasWriter ? leftOut : leftOut.map(droppedInReview);
  const { tree: draft, patch } = await writeTree(harness.disk, harness.base, changes);
  const output = documentText(harness, changes);
  await current.save(async (db) => {
    const made = { round, version: rubric.version, draft, changes: changes.files, dropped, output };
    const inherited = round === 1 ? loop.spec.contract.given?.earlier : undefined;
    const last = inherited ?? (await draftsOf(db, loop.id)).find((one) => one.round === round - 1);
    const hasBlockingItem = rubric.items.some(({ nit }) => !nit);
    const carried = last ? stillDropped(last, made, hasBlockingItem) : [];
    const row = { ...made, dropped: [...dropped, ...carried] };
    await saveDraft(db, loop.id, row, changes, patch);
    await replaceRequest(db, loop.id, request && { ...request, draft });
    if (dropped.length > 0) await warn(db, loop.id, droppedWarning(round, dropped));
  });
  return draft;
}
