import { isDeepStrictEqual } from 'node:util';
import { sql } from 'kysely';
import { type GateVerdict, toldToReviewer } from '../judging/verdicts/verdict.js';
import { addTurn, type Conversation, turnsOf } from './journal.js';
import { type Db, NOW } from './ledger.js';
import type { Judged } from './verdicts.js';

// A review may begin on the word of the writer's own `check`, its preview. Its answers count only if the gate says the
// same, and if no owner has changed the question since.

type Part = 'preview' | 'early question';

function keyOf({ draft, version }: Judged, part: Part): Conversation {
  return { role: 'reviewer', subject: draft, version, part };
}

/** Without `part`, all that the draft's reviewers have said. */
async function forget(db: Db, { loopId, draft, version }: Judged, part?: Part): Promise<void> {
  await db
    .deleteFrom('turns')
    .where((eb) => eb.and({ loopId, role: 'reviewer', subject: draft, version, ...(part && { part }) }))
    .execute();
}

export function savePreview(db: Db, about: Judged, preview: GateVerdict): Promise<void> {
  return addTurn(db, about.loopId, keyOf(about, 'preview'), 0, preview);
}

/** Null once the gate has spoken. */
export async function previewOf(db: Db, about: Judged): Promise<GateVerdict | null> {
  const [preview] = await turnsOf(db, about.loopId, keyOf(about, 'preview'));
  return (preview as GateVerdict | undefined) ?? null;
}

/** Call it in the transaction that stores the gate's verdict. If the reviewer was told anything else, it starts afresh. */
export async function settleEarlyReview(db: Db, about: Judged, gate: GateVerdict | undefined): Promise<void> {
  const preview = await previewOf(db, about);
  if (!preview) return;
  const loop = db.updateTable('loops').where('id', '=', about.loopId).where('sideLease', 'is not', null);
  if (gate?.passed && isDeepStrictEqual(toldToReviewer(gate), toldToReviewer(preview))) {
    await forget(db, about, 'preview');
    // Show the review as the step. Raising the lease stops the gate's attempt from then showing "waiting for a worker".
    await loop.set({ step: 'review', stepSince: NOW, waitingFor: null, lease: sql`lease + 1` }).execute();
  } else {
    await forget(db, about);
    await loop.set({ sideLease: null }).execute();
  }
}

/** `question` is a hash of the task, with the owners' notes and dismissals. */
export function saveEarlyQuestion(db: Db, about: Judged, question: string): Promise<void> {
  return addTurn(db, about.loopId, keyOf(about, 'early question'), 0, question);
}

/** Keeps the early answers for the review's own step, unless they are to another question than it has. */
export async function takeOverEarlyAnswers(db: Db, about: Judged, question: string): Promise<void> {
  const [early] = await turnsOf(db, about.loopId, keyOf(about, 'early question'));
  if (early !== undefined) await forget(db, about, early === question ? 'early question' : undefined);
}
