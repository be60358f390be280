import { requestCancel } from '../ledger/cancels.js';
import { heldBy, openChildrenOf } from '../ledger/children.js';
import type { Db } from '../ledger/ledger.js';
import { closeParent, type LandingRecord, saveProgress, wakeParents } from '../ledger/parents.js';
import { recordStatus } from '../ledger/status.js';

/** Ends a landing with no branch, and cancels its loop that is under way. False where it has changed meanwhile. */
export async function stopLanding(
  db: Db,
  landing: LandingRecord,
  stopped: 'cancelled' | 'failed',
  why: string,
): Promise<boolean> {
  const { id, progress } = landing;
  const reason = `The landing ${stopped === 'failed' ? 'failed' : 'was cancelled'}.`;
  const abandoned = [...progress.landed, ...progress.queue].map((one) => ({ id: one, reason }));
  const left = [...progress.left, ...abandoned];
  const ended = {
    ...progress,
    stopped,
    step: null,
    queue: [],
    landed: [],
    judgedBy: [],
    left,
    warnings: [...progress.warnings, why],
  };
  if (!(await saveProgress(db, landing, ended))) return false;
  await closeParent(db, id);
  for (const child of await openChildrenOf(db, id)) {
    // A repair that waits for a person may still serve a later landing.
    if (child.status !== 'running' && !child.spec.noWriter) continue;
    await requestCancel(db, child.id);
  }
  await wakeParents(db, [id]);
  return true;
}

/** For a plan whose workflow is gone. Steps that have begun go on. */
export async function stopPlan(db: Db, id: string): Promise<void> {
  await closeParent(db, id);
  const detail = "Its plan's workflow was stopped before this step began.";
  for (const step of await heldBy(db, id))
    await recordStatus(db, step.id, { kind: 'end', outcome: { status: 'cancelled' } }, { detail });
}
