import { randomUUID } from 'node:crypto';
import {
  actByArrival,
  type ActResult,
  idIsSpent,
  insertAct,
  recordedAct,
  settleAct,
  type StoredAct,
} from '../ledger/acts.js';
import { sendWriteBack } from '../ledger/drafts.js';
import type { Db } from '../ledger/ledger.js';
import { liftLimit } from '../ledger/limits.js';
import { forgetSplit, loopOf, resumptionOf, rubricMoveOf, type LoopRecord } from '../ledger/loops.js';
import { answerRequest } from '../ledger/requests.js';
import { rubricAt } from '../ledger/rubric-versions.js';
import { endWaitIfOver, lockLoop } from '../ledger/status.js';
import { spendTicket } from '../ledger/tickets.js';
import { saveRebinding } from '../ledger/variables.js';
import { isRubricAct, type QueuedAct } from '../loop/acts.js';
import { IS_BEING_CANCELLED } from '../loop/advice.js';
import { apply, type LoopState, type Transition } from '../loop/state.js';
import { whyNotAsMeant } from './conditions.js';
import { decideEdit } from './decide-edit.js';
import { checkSender } from './owners.js';
import { type Accepted, ruleOn } from './rule.js';
import { signedText } from './signature.js';

/** Verifies and records each act in turn, and gives what follows for the loop, a move of its rubric included. */
export async function takeQueuedActs(
  db: Db,
  loopId: string,
  known: LoopState,
  acts: QueuedAct[],
  trustsSignals: boolean,
): Promise<Transition[]> {
  await lockLoop(db, loopId, acts.some(({ kind }) => isRubricAct(kind)) ? 'NO KEY UPDATE' : 'SHARE');
  let state = known;
  const transitions: Transition[] = [];
  const add = (transition: Transition | null): void => {
    if (!transition) return;
    transitions.push(transition);
    state = apply(state, transition);
  };
  const followRubric = async (): Promise<void> => {
    // The ledger shows an escalation only once the split is done.
    if (!state.escalation) add(rubricMoveOf(await loopOf(db, loopId), state.rubric));
  };

  await followRubric();
  if (state.hold) add(resumptionOf(await loopOf(db, loopId), state.hold));
  for (const queued of acts) {
    add(await take(db, loopId, state, queued, trustsSignals));
    // `retry` and `revise` can bring an escalated loop back under its rubric.
    if (queued.kind !== 'ship' && queued.kind !== 'allow') await followRubric();
  }
  return transitions;
}

async function take(
  db: Db,
  loopId: string,
  state: LoopState,
  queued: QueuedAct,
  trustsSignals: boolean,
): Promise<Transition | null> {
  const settled = await actByArrival(db, queued.arrival);
  if (settled) return settled.transition;

  const hasTicket = Boolean(queued.ticket) && (await spendTicket(db, queued.ticket ?? '')) === loopId;
  const loop = await loopOf(db, loopId);
  // What the client recorded counts, and not what the signal says under its id.
  const recorded = await recordedAct(db, loopId, queued);
  // The loop closed while its signal was on the way, which refused it then.
  if (recorded && recorded.accepted !== null) return null;
  const scope = { loopId, rubricId: isRubricAct(queued.kind) ? loop.rubricId : null };
  const act = recorded ?? (await insertAct(db, scope, { ...queued, id: queued.id ?? randomUUID() }));

  const rule = async (): Promise<ActResult> => {
    if (!recorded && queued.malformed) return { accepted: false, verified: false, reason: queued.malformed };
    const isVouchedFor = recorded !== null || hasTicket || trustsSignals;
    return isRubricAct(act.kind)
      ? decideEdit(db, act, isVouchedFor)
      : ruleOnLoopAct(db, loop, state, act, isVouchedFor);
  };
  const result = await rule();
  await settleAct(db, act, queued.arrival, result);
  return result.transition ?? null;
}

async function ruleOnLoopAct(
  db: Db,
  loop: LoopRecord,
  state: LoopState,
  act: StoredAct,
  isVouchedFor: boolean,
): Promise<ActResult> {
  if (await idIsSpent(db, act))
    return { accepted: false, verified: false, reason: 'an act with this id was already taken' };
  // Trying again after a limit or an error moves no bar, so anyone may.
  const isOpenToAll = act.kind === 'retry' && state.hold !== null && isVouchedFor;
  const owners = isOpenToAll ? [] : (await rubricAt(db, loop.standing.version)).owners;
  const { verified, refusal } = await checkSender(owners, act, { loopId: loop.id }, isVouchedFor);
  if (refusal) return { accepted: false, verified, reason: refusal };
  if (loop.open && loop.cancelRequested) return { accepted: false, verified, reason: IS_BEING_CANCELLED };
  const ruling = ruleOn(loop.id, state, act);
  if (!ruling.accepted) return { ...ruling, verified };
  const mismatch = await whyNotAsMeant(db, { id: loop.id, state }, ruling, act.conditions ?? {});
  if (mismatch) return { accepted: false, verified, reason: mismatch };

  await carryOut(db, loop.id, state, ruling, act.note);
  if (act.rebinding) await saveRebinding(db, loop.id, act.rebinding);
  await endWaitIfOver(db, loop, apply(state, ruling.transition));
  return { ...ruling, verified, reason: null, signedText: verified ? signedText(act, { loopId: loop.id }) : undefined };
}

/** What an accepted act changes in the ledger, besides being recorded. */
async function carryOut(
  db: Db,
  loopId: string,
  state: LoopState,
  { transition, target }: Accepted,
  note: string | null,
): Promise<void> {
  const { kind } = transition;
  if (kind === 'retried' && state.hold?.reason === 'limit') await liftLimit(db, loopId);
  if (kind === 'gate-retried' || kind === 'resumed') await forgetSplit(db, loopId);
  if (kind === 'allowed' || kind === 'refused') await answerRequest(db, loopId, target, kind);
  const isForWriter = ['allowed', 'refused', 'resumed', 'revised'].includes(kind);
  // A write may stand in the round that comes next: one that asked, was refused, or gave up.
  const nextRound = apply(state, transition).rounds.length;
  const answer = kind === 'allowed' ? `Your guarded changes are allowed. ${note ?? ''}` : (note ?? '');
  if (isForWriter) await sendWriteBack(db, loopId, nextRound, answer.trim());
}
