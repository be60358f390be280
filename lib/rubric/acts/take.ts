import { randomUUID } from 'node:crypto';
import {
  type Accepted,
  actFor,
  type Conditions,
  IS_BEING_CANCELLED,
  ruleOn,
  whatNow,
  wouldBeOverridden,
} from '../../../workflows/loop/actions.js';
import { isApproved } from '../../../workflows/loop/decide.js';
import { wasSentBack } from '../../../workflows/loop/rounds.js';
import { isRubricAct, type QueuedAct } from '../../../workflows/loop/signals.js';
import { apply, type LoopState, type Transition } from '../../../workflows/loop/state.js';
import {
  actByArrival,
  type ActResult,
  idIsSpent,
  insertAct,
  recordedAct,
  settleAct,
  spendTicket,
  type StoredAct,
} from '../../ledger/acts.js';
import { findWrite, sendWriteBack } from '../../ledger/drafts.js';
import type { Db } from '../../ledger/ledger.js';
import { lockLoop, loopOf, type LoopRecord, resumptionOf, rubricMoveOf, updateLoop } from '../../ledger/loops.js';
import { answerRequest, insertRequest } from '../../ledger/requests.js';
import { rubricAt } from '../../ledger/rubric-versions.js';
import { limitShipsToApproval } from '../../ledger/ships.js';
import { liftLimit } from '../../ledger/spend.js';
import { judgedDrafts } from '../../ledger/state.js';
import { endWaitIfOver } from '../../ledger/status.js';
import { saveRebinding } from '../../ledger/variables.js';
import { judgeAgain } from '../../ledger/verdicts.js';
import { viewLoop } from '../../ledger/view.js';
import { obstaclesKey } from '../../views/rounds.js';
import { decideEdit } from './decide-edit.js';
import { dismiss } from './dismiss.js';
import { checkSender } from './owners.js';
import { signedText } from './signature.js';

/** Verifies and records each act in turn, and gives what follows for the loop, a move of its rubric included. */
export async function takeQueuedActs(
  db: Db,
  loopId: string,
  known: LoopState,
  acts: QueuedAct[],
  trustsSignals: boolean,
): Promise<Transition[]> {
  await lockLoop(db, loopId, acts.some(({ kind }) => isRubricAct(kind)) ? 'exclusive' : 'shared');
  let state = known;
  const transitions: Transition[] = [];
  const add = (transition: Transition | null): void => {
    if (!transition) return;
    transitions.push(transition);
    state = apply(state, transition);
  };
  const followRubric = async (): Promise<void> => {
    // An escalated loop no longer follows its rubric. The ledger shows that only after the split, so the state is asked.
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
  const recorded = await recordedAct(db, { loopId, rubricId: null }, queued);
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
  const isOpenToAll = isVouchedFor && actFor(state, act.kind) === 'retry-step';
  const owners = isOpenToAll ? [] : (await rubricAt(db, loop.standing.version)).owners;
  const { verified, refusal } = await checkSender(owners, act, { loopId: loop.id }, isVouchedFor);
  if (refusal) return { accepted: false, verified, reason: refusal };
  if (loop.open && loop.cancelRequested) return { accepted: false, verified, reason: IS_BEING_CANCELLED };
  const ruling = ruleOn(loop.id, state, act);
  if (!ruling.accepted) return { ...ruling, verified };
  const mismatch = await whyNotAsMeant(db, { id: loop.id, state }, ruling, act.conditions ?? {});
  if (mismatch) return { accepted: false, verified, reason: mismatch };

  if (ruling.name === 'dismiss') {
    const summaries = await dismiss(db, loop, act);
    if (typeof summaries === 'string') return { accepted: false, verified, reason: summaries };
    ruling.transition = { kind: 'dismissed', summaries };
  }
  await carryOut(db, loop, state, ruling, act.note);
  const allowsAndShips = ruling.name === 'allow' && ruling.transition.kind === 'shipped';
  if (allowsAndShips || isShipBeforeTodaysGate(state, ruling)) await limitShipsToApproval(db, act);
  if (act.rebinding) await saveRebinding(db, loop.id, act.rebinding);
  await endWaitIfOver(db, loop, apply(state, ruling.transition));
  return { ...ruling, verified, reason: null, signedText: verified ? signedText(act, { loopId: loop.id }) : undefined };
}

/** Whoever ships a draft that has passed does not mean to override what its gate may yet find. */
function isShipBeforeTodaysGate(state: LoopState, { transition }: Accepted): boolean {
  if (transition.kind !== 'shipped' || transition.round === null) return false;
  const summary = state.rounds[transition.round]?.summary;
  return (
    summary?.isOutdated === true && isApproved(summary, state.rubric) && !wasSentBack(state.rounds, transition.round)
  );
}

/** What an accepted act changes in the ledger, besides being recorded. */
async function carryOut(
  db: Db,
  loop: LoopRecord,
  state: LoopState,
  { name, transition, target }: Accepted,
  note: string | null,
): Promise<void> {
  const loopId = loop.id;
  // The round that comes next may have a write already: one that asked, was refused, or gave up.
  const nextRound = apply(state, transition).rounds.length;
  const tellWriter = (answer: string): Promise<void> => sendWriteBack(db, loopId, nextRound, answer.trim());
  const draft = target ?? '';
  const answer = (said: 'allowed' | 'refused'): Promise<void> =>
    state.rounds.at(-1)?.request ? answerRequest(db, loopId, draft, said) : answerAtLast(db, loop, draft, said);
  switch (name) {
    case 'allow':
      await answer('allowed');
      return tellWriter(`Your guarded changes are allowed. ${note ?? ''}`);
    case 'refuse':
    case 'answer':
      await answer('refused');
      return tellWriter(note ?? '');
    case 'resume':
      await updateLoop(db, loopId, { split: null });
      return tellWriter(note ?? '');
    case 'send-back':
      return tellWriter(note ?? '');
    case 'retry-step':
      return state.hold?.reason === 'limit' ? liftLimit(db, loopId) : undefined;
    case 'retry-judges':
      return judgeAgain(db, loopId, draft, { withGate: false });
    case 'retry-gate':
      await updateLoop(db, loopId, { split: null });
      return judgeAgain(db, loopId, draft, { withGate: true });
    case 'dismiss':
      return apply(state, transition).escalation ? undefined : updateLoop(db, loopId, { split: null });
    case 'ship':
      return answerAtLast(db, loop, draft, 'allowed');
    case 'note':
      return undefined;
  }
}

/** Records the answer to the guarded changes of a draft that has been judged, if it has any. */
async function answerAtLast(db: Db, loop: LoopRecord, draft: string, answer: 'allowed' | 'refused'): Promise<void> {
  const judged = (await judgedDrafts(db, loop)).findLast((one) => one.draft === draft && one.verdicts.gate);
  const asked = judged?.verdicts.gate?.guarded;
  if (!judged || !asked) return;
  const { round } = judged;
  const n = (await findWrite(db, loop.id, round))?.n ?? 0;
  const changes = judged.changes.filter(({ fromSetup }) => !fromSetup);
  const guarded = asked.changes.map(({ path, reason }) => ({ path, reason }));
  await insertRequest(db, loop.id, { round, n, draft, changes, guarded, diff: asked.diff, answer });
}

/** Why an act that the loop could take would do something else than its sender meant. Null where it would not. */
async function whyNotAsMeant(
  db: Db,
  { id, state }: { id: string; state: LoopState },
  { name, target }: Accepted,
  { does, question, ifApproved, obstacles }: Conditions,
): Promise<string | null> {
  // A note for a running loop sends its draft back, also where that has come to wait meanwhile.
  const isAsMeant = does === undefined || does === name || (does === 'note' && name === 'send-back');
  if (!isAsMeant) return `the loop has moved on, and this would now mean something else. ${whatNow(id, state)}`;
  if (question !== undefined && (await viewLoop(db, id, null))?.request?.reason !== question)
    return `that has been answered, and the writer no longer asks it. ${whatNow(id, state)}`;
  if (!ifApproved && obstacles === undefined) return null;

  const loop = await viewLoop(db, id, null);
  const round = loop?.rounds.findLast(({ draft }) => draft === target);
  if (round && loop?.approvableRounds.includes(round.n)) return null;
  if (ifApproved || !round) return wouldBeOverridden(id);
  return obstaclesKey(round) === obstacles
    ? null
    : `more is known of this draft than was read. See \`countersign status ${id}\`.`;
}
