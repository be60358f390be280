import { anyOf, type Db } from './ledger.js';
import { chainIds } from './relatives.js';

export interface Dismissal {
  id: string;
  by: string;
  note: string;
  /** What the finding said, for later reviewers. */
  finding: string;
}

/** The findings that owners have dismissed, in a loop or in those that it continues. */
export async function dismissalsOf(db: Db, loopId: string): Promise<Dismissal[]> {
  const acts = await db
    .selectFrom('acts')
    .select(['target', 'by', 'note', 'message'])
    .where('loopId', '=', anyOf(chainIds(loopId)))
    .where((eb) => eb.and({ kind: 'dismiss', accepted: true }))
    .orderBy('seq')
    .execute();
  return acts.map(({ target, by, note, message }) => ({
    id: target ?? '',
    by,
    note: note ?? '',
    finding: message ?? '',
  }));
}

/** From here on, every verdict is read with it. */
export async function acceptDismissal(db: Db, seq: string, finding: string): Promise<void> {
  await db.updateTable('acts').set({ accepted: true, message: finding }).where('seq', '=', seq).execute();
}
