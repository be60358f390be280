import { ApplicationFailure } from '@temporalio/activity';
import { type Db, idsOf } from '../lib/ledger/ledger.js';
import { closeWorkflow, wake } from '../lib/ledger/outbox.js';
import { findProposal } from '../lib/ledger/rubric-versions.js';
import { governedLoops } from '../lib/ledger/rubrics.js';
import { takeDecisions } from '../lib/rubric/acts/decide-edit.js';
import { EDIT_PREFIX, WAKE_SIGNAL } from '../workflows/loop/names.js';
import type { QueuedAct } from '../workflows/loop/signals.js';
import type { EditState } from '../workflows/loop/state.js';
import { currentWorkflowId, type Services } from './services.js';

// The steps of `rubricEdit`. A loop reads its rubric's standing from the ledger, so to pause or resume it is to wake it.

/** Resolves to how many loops the edit holds up. */
export function pauseLoops({ ledger }: Services): Promise<number> {
  return ledger.transaction(wakeLoops);
}

/** Verifies and records the owners' decisions that have come, and gives what has become of the edit. */
export function ruleOnDecisions(
  { ledger, trustsSignals }: Services,
  { acts }: { acts: QueuedAct[] },
): Promise<EditState> {
  return ledger.transaction(async (db) => {
    await takeDecisions(db, (await currentEdit(db)).rubricId, acts, trustsSignals);
    return (await currentEdit(db)).state;
  });
}

/** Resolves to how many loops go on. */
export function resumeLoops({ ledger }: Services): Promise<number> {
  return ledger.transaction(async (db) => {
    if ((await currentEdit(db)).state !== 'pending') await closeWorkflow(db, currentWorkflowId());
    return wakeLoops(db);
  });
}

async function wakeLoops(db: Db): Promise<number> {
  const { rubricId, version, state } = await currentEdit(db);
  const ids = idsOf(await governedLoops(db, rubricId));
  await wake(db, ids, WAKE_SIGNAL, { edit: currentWorkflowId(), version, state });
  return ids.length;
}

async function currentEdit(db: Db): Promise<NonNullable<Awaited<ReturnType<typeof findProposal>>>> {
  const edit = await findProposal(db, currentWorkflowId().slice(EDIT_PREFIX.length));
  if (!edit) throw ApplicationFailure.nonRetryable('The ledger has no such edit.');
  return edit;
}
