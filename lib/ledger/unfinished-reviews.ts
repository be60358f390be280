import { sql } from 'kysely';
import { standingIn } from '../judging/verdicts/defects.js';
import type { Answer, ReviewVerdict } from '../judging/verdicts/verdict.js';
import { addTurn, type Conversation, turnsOf } from './journal.js';
import type { Db } from './ledger.js';

// What reviewers have found in a review that stopped before its verdict, as at the budget. Going on must not lose it.

const UNFINISHED = { role: 'reviewer', part: 'unfinished' } as const;

/** The loop's next verdict has to close these findings, as it does those of an earlier round. */
export async function keepUnfinished(db: Db, loopId: string, review: ReviewVerdict): Promise<void> {
  const idsIn = (one: ReviewVerdict): string[] => standingIn(one).map(({ defect }) => defect.id);
  const kept = await unfinishedOf(db, loopId);
  const known = new Set(kept.flatMap(idsIn));
  if (idsIn(review).some((id) => !known.has(id))) await addTurn(db, loopId, UNFINISHED, kept.length, review);
}

export async function unfinishedOf(db: Db, loopId: string): Promise<ReviewVerdict[]> {
  return (await turnsOf(db, loopId, UNFINISHED)) as ReviewVerdict[];
}

export async function forgetUnfinished(db: Db, loopId: string): Promise<void> {
  await db
    .deleteFrom('turns')
    .where((eb) => eb.and({ loopId, ...UNFINISHED }))
    .execute();
}

/** Gives a new loop the failing answers on drafts that got no verdict, so that nobody is asked for a second opinion. */
export async function inheritAnswers(db: Db, from: string, to: string): Promise<void> {
  const rows = await db
    .selectFrom('turns')
    .selectAll()
    .where('loopId', '=', from)
    .where('part', '~', '(^|, )(answer|proofs)$')
    .where(
      sql<boolean>`NOT EXISTS (
      SELECT FROM verdicts v WHERE v.loop_id = turns.loop_id AND v.draft = turns.subject AND v.version = turns.version
        AND v.judge = CASE turns.role WHEN 'policy' THEN 'policy' ELSE 'review' END)`,
    )
    .execute();
  for (const { entry, role, version, subject, panelist, part } of rows) {
    const hasFailed = (entry as Answer).items.some(({ status }) => status === 'FAIL');
    if (hasFailed)
      await addTurn(db, to, { role: role as Conversation['role'], version, subject, panelist, part }, 0, entry);
  }
}
