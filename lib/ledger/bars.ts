import { isDeepStrictEqual } from 'node:util';
import { type AcceptedDraft, type Bar, BASE_ONLY } from '../judging/bar.js';
import type { FileChange } from '../workspace/draft.js';
import { draftsOf, findWrite, saveBlobs, withContent } from './drafts.js';
import { type Db, json } from './ledger.js';
import type { LoopRecord } from './loops.js';
import { verdictsOf } from './verdicts.js';

/** The loop gets its own copy of every file, so that pruning another takes nothing from it. */
export async function saveBar(db: Db, loopId: string, { blobs, ...bar }: Bar): Promise<void> {
  await saveBlobs(db, loopId, { files: filesOf(bar), blobs });
  await db
    .insertInto('bars')
    .values({ loopId, bar: json(bar) })
    .execute();
}

export async function barOf(db: Db, { id, spec }: Pick<LoopRecord, 'id' | 'spec'>): Promise<Bar> {
  const row =
    spec.contract.given && (await db.selectFrom('bars').select('bar').where('loopId', '=', id).executeTakeFirst());
  if (!row) return BASE_ONLY;
  const accepted: AcceptedDraft[] = [];
  for (const draft of row.bar.accepted)
    accepted.push({ ...draft, gained: draft.gained ?? (await gainedInFirstRound(db, id, draft)) });
  return { ...row.bar, accepted, blobs: (await withContent(db, id, filesOf(row.bar))).blobs };
}

function filesOf({ accepted, conflicts }: Omit<Bar, 'blobs'>): FileChange[] {
  return [
    ...accepted.flatMap(({ changes, beforeMerge = [], replaced = [] }) => [...changes, ...beforeMerge, ...replaced]),
    ...conflicts.flatMap(({ withAncestor }) => withAncestor ?? []),
  ];
}

/** An author's change is first run as round 1 of the loop that it is given to. */
async function gainedInFirstRound(
  db: Db,
  loopId: string,
  { changes }: AcceptedDraft,
): Promise<AcceptedDraft['gained']> {
  if (!isDeepStrictEqual((await findWrite(db, loopId, 1))?.changes, changes)) return null;
  const first = (await draftsOf(db, loopId)).find(({ round }) => round === 1);
  return (first && (await verdictsOf(db, { loopId, ...first })).gate?.gained) ?? null;
}
