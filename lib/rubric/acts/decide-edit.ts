import { randomUUID } from 'node:crypto';
import { isRubricAct, type QueuedAct } from '../../../workflows/loop/signals.js';
import { short } from '../../common/text.js';
import {
  actByArrival,
  type ActResult,
  idIsSpent,
  insertAct,
  recordedAct,
  settleAct,
  spendTicket,
  type StoredAct,
  undecidedActs,
} from '../../ledger/acts.js';
import type { Db } from '../../ledger/ledger.js';
import { loopOf } from '../../ledger/loops.js';
import { closeProposal, proposalsOf, rubricAt } from '../../ledger/rubric-versions.js';
import { lockRubric, rubricByName, setApproved } from '../../ledger/rubrics.js';
import { lapseEarlyShips } from '../../ledger/ships.js';
import { endWaitsOnEdit, replaceWarnings } from '../observe.js';
import { checkSender } from './owners.js';

const READ_AGAIN = 'Read it again with `countersign rubric diff`.';

/** Approves or rejects a rubric's pending edit, for all its loops at once. Call it in a transaction. */
export async function decideEdit(db: Db, act: StoredAct, isVouchedFor: boolean): Promise<ActResult> {
  const refuse = (reason: string, verified = false): ActResult => ({ accepted: false, verified, reason });
  if (act.rubricId === null) return refuse('a built-in rubric has no edits');
  const { id: rubricId, version } = await lockRubric(db, act.rubricId);
  if (await idIsSpent(db, act)) return refuse('an act with this id was already taken');
  const pending = (await proposalsOf(db, rubricId)).find(({ state }) => state === 'pending');
  if (!pending) return refuse('no edit of the rubric waits for a decision');
  if (act.target === null) return refuse('it must name the version that it decides on');
  if (act.target !== pending.version)
    return refuse(`the edit that waits is version ${short(pending.version)}, not this one`);
  const { proposal = pending.id, against = version } = act.conditions ?? {};
  if (!version.startsWith(against))
    return refuse(
      `the edit was compared with version ${short(against)}, and ${short(version)} is now the approved one. ${READ_AGAIN}`,
    );
  if (proposal !== pending.id) return refuse(`the edit that was read has been withdrawn, and made anew. ${READ_AGAIN}`);

  // The owners are those of the approved version, so nobody can add themselves.
  const { owners } = await rubricAt(db, version);
  const { verified, refusal } = await checkSender(owners, act, { rubricId, proposalId: pending.id }, isVouchedFor);
  if (refusal) return refuse(refusal);

  const approves = act.kind === 'approve';
  if (approves) {
    if (pending.problem) return refuse('the file is not a valid rubric, so it cannot be approved', verified);
    const edited = await rubricAt(db, pending.version);
    const namesake = edited.name === null ? null : await rubricByName(db, edited.name);
    if (namesake && namesake.id !== rubricId) return refuse('another rubric already has that name', verified);
    await setApproved(db, rubricId, edited);
    await lapseEarlyShips(db, rubricId);
    await replaceWarnings(db, rubricId, { from: version, to: pending.version });
  } else if (!pending.problem) await replaceWarnings(db, rubricId, { from: pending.version, to: version });
  await closeProposal(db, pending.id, approves ? 'approved' : 'rejected', act.by);
  await endWaitsOnEdit(db, rubricId, { isNewVersion: approves });
  return { accepted: true, verified, reason: null };
}

/** Rules on the decisions that the client has recorded for a rubric, and on those that came as bare signals. */
export async function takeDecisions(
  db: Db,
  rubricId: string,
  signals: QueuedAct[],
  trustsSignals: boolean,
): Promise<void> {
  const scope = { loopId: null, rubricId };
  await lockRubric(db, rubricId);
  for (const act of await undecidedActs(db, scope)) await settleAct(db, act, null, await decideEdit(db, act, true));

  for (const signal of signals) {
    if (!isRubricAct(signal.kind) || (await actByArrival(db, signal.arrival))) continue;
    const ticketed = signal.ticket ? await spendTicket(db, signal.ticket) : null;
    if (await recordedAct(db, scope, signal)) continue;
    const hasTicket = ticketed !== null && (await loopOf(db, ticketed)).rubricId === rubricId;
    const act = await insertAct(db, scope, { ...signal, id: signal.id ?? randomUUID() });
    const malformed = signal.malformed && { accepted: false, verified: false, reason: signal.malformed };
    await settleAct(db, act, signal.arrival, malformed || (await decideEdit(db, act, hasTicket || trustsSignals)));
  }
}
