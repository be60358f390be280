import { warn, withdrawWarnings } from '../ledger/events.js';
import type { Db } from '../ledger/ledger.js';
import { rubricAt } from '../ledger/rubric-versions.js';
import { governedLoops } from '../ledger/rubrics.js';

/** What the parser said of one version is no longer true of a rubric's loops once another stands in its place. */
export async function replaceWarnings(
  db: Db,
  rubricId: string,
  { from, to }: { from: string; to: string },
): Promise<void> {
  const before = (await rubricAt(db, from)).warnings;
  const after = (await rubricAt(db, to)).warnings;
  const gone = before.filter((text) => !after.includes(text));
  const added = after.filter((text) => !before.includes(text));
  const loopIds = (await governedLoops(db, rubricId)).map(({ id }) => id);
  await withdrawWarnings(db, loopIds, gone);
  for (const text of added) for (const id of loopIds) await warn(db, id, text);
}
