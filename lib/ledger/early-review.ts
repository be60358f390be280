import { isDeepStrictEqual } from 'node:util';
import { sql } from 'kysely';
import { type GateVerdict, toldToReviewer } from '../judging/verdicts/verdict.js';
import { addTurn, type Conversation, turnsOf } from './journal.js';
import { type Db, NOW } from './ledger.js';
import { type Judged, verdictsOf } from './verdicts.js';

// A review may begin on the word of the writer's own `check`, its preview. It counts only if the gate says the same.

function previewKey({ draft, version }: Judged): Conversation {
  return { role: 'reviewer', subject: draft, version, part: 'preview' };
}

export function savePreview(db: Db, about: Judged, preview: GateVerdict): Promise<void> {
  return addTurn(db, about.loopId, previewKey(about), 0, preview);
}

/** Null once the gate has spoken. */
export async function previewOf(db: Db, about: Judged): Promise<GateVerdict | null> {
  const [preview] = await turnsOf(db, about.loopId, previewKey(about));
  return (preview as GateVerdict | undefined) ?? null;
}

/** Call it in the transaction that stores the gate's verdict. If the reviewer was told anything else, it starts afresh. */
export async function settleEarlyReview(db: Db, about: Judged): Promise<void> {
  const { loopId, draft, version } = about;
  const preview = await previewOf(db, about);
  if (!preview) return;
  const { gate } = await verdictsOf(db, about);
  const turns = db.deleteFrom('turns').where((eb) => eb.and({ loopId, role: 'reviewer', subject: draft, version }));
  const loop = db.updateTable('loops').where('id', '=', loopId).where('sideLease', 'is not', null);
  if (gate?.passed && isDeepStrictEqual(toldToReviewer(gate), toldToReviewer(preview))) {
    await turns.where('part', '=', 'preview').execute();
    // The review is now the step that people see. The new lease keeps the gate's attempt from saying otherwise.
    await loop.set({ step: 'review', stepSince: NOW, waitingFor: null, lease: sql`lease + 1` }).execute();
  } else {
    await turns.execute();
    await loop.set({ sideLease: null }).execute();
  }
}
