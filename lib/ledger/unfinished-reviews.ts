import { sql } from 'kysely';
import { fingerprint } from '../common/text.js';
import { standingIn } from '../judging/verdicts/defects.js';
import type { Answer, ReviewVerdict } from '../judging/verdicts/verdict.js';
import { addTurn, type Conversation } from './journal.js';
import type { Db } from './ledger.js';
import type { Judged } from './verdicts.js';

// What reviewers have found in a review that has no verdict yet. It may stop, as at the budget, and going on must not lose that.

const UNFINISHED = { role: 'reviewer', part: 'unfinished' } as const;

/** The next verdict on other work has to close these findings, as it does those of an earlier round. */
export async function keepUnfinished(db: Db, about: Judged, review: ReviewVerdict): Promise<void> {
  if (standingIn(review).length === 0) return;
  // The same findings make the same row, whichever attempt or reviewer brings them.
  const n = Number.parseInt(fingerprint(JSON.stringify(review)), 16) >>> 1;
  const conversation = { ...UNFINISHED, subject: about.draft, version: about.version };
  await addTurn(db, about.loopId, conversation, n, { ...review, isUnfinished: true });
}

/** `resumed` is a review that goes on, and so has its own answers. */
export async function unfinishedOf(db: Db, loopId: string, resumed?: Judged): Promise<ReviewVerdict[]> {
  const rows = await db
    .selectFrom('turns')
    .select(['subject', 'version', 'entry'])
    .where((eb) => eb.and({ loopId, ...UNFINISHED }))
    .orderBy('n')
    .execute();
  return rows
    .filter(({ subject, version }) => subject !== resumed?.draft || version !== resumed.version)
    .map(({ entry }) => entry as ReviewVerdict);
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
