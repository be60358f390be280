import { randomUUID } from 'node:crypto';
import { decideEdit } from '../lib/acts/decide-edit.js';
import { checkSender } from '../lib/acts/owners.js';
import {
  actByArrival,
  hasUndecidedActs,
  idIsSpent,
  insertAct,
  type Outcome,
  recordedAct,
  settleAct,
  type StoredAct,
  wasRefusedInAnotherRun,
} from '../lib/ledger/acts.js';
import type { Db } from '../lib/ledger/ledger.js';
import { rubricAt } from '../lib/ledger/rubrics.js';
import { liftLimit } from '../lib/ledger/spend.js';
import { lockLoop, RUNNING, setStatus } from '../lib/ledger/status.js';
import { isRubricAct, type QueuedAct, ruleOn } from '../lib/loop/acts.js';
import { decide } from '../lib/loop/decide.js';
import { apply, type Transition, hasMoved, type LoopState, type RubricStanding } from '../lib/loop/state.js';
import { type LoopSpec, reviewerOf } from '../lib/types/options.js';
import type { Rubric } from '../lib/types/rubric.js';
import type { StepName } from '../lib/views/loop.js';
import { currentLoop, currentLoopId, type Services } from './services.js';

/** Verifies and records each act in turn, and gives the changes that follow, a move of the rubric among them. */
export function takeActs({ ledger }: Services, input: { state: LoopState; acts: QueuedAct[] }): Promise<Transition[]> {
  return ledger.transaction(async (db) => {
    await lockLoop(db, currentLoopId(), input.acts.some(({ kind }) => isRubricAct(kind)) ? 'NO KEY UPDATE' : 'SHARE');
    let { state } = input;
    const changes: Transition[] = [];
    const add = (change: Transition | null): void => {
      if (!change) return;
      changes.push(change);
      state = apply(state, change);
    };
    const followRubric = async (): Promise<void> => {
      const { standing } = await currentLoop(db);
      if (hasMoved(state.rubric, standing) && !state.escalation) add({ kind: 'rubric', standing });
    };

    await followRubric();
    for (const queued of input.acts) {
      add(await take(db, state, queued));
      if (isRubricAct(queued.kind)) await followRubric();
    }
    return changes;
  });
}

/** Asked before a wait is given up: an act that was made in time counts, however late its signal is. */
export async function isActOnItsWay({ ledger }: Services, { rubric }: { rubric: RubricStanding }): Promise<boolean> {
  return ledger.snapshot(async (db) => {
    const loop = await currentLoop(db);
    const isGoverned = loop.status !== 'escalated';
    if (isGoverned && hasMoved(rubric, loop.standing)) return true;
    return hasUndecidedActs(db, { loopId: loop.id, rubricId: isGoverned ? loop.rubricId : null });
  });
}

async function take(db: Db, state: LoopState, queued: QueuedAct): Promise<Transition | null> {
  const settled = await actByArrival(db, queued.arrival);
  if (settled) return settled.change;

  const loop = await currentLoop(db);
  const rubric = await rubricAt(db, loop.standing.version);
  // What the client recorded counts, and not what the signal says under its id.
  const recorded = await recordedAct(db, loop.id, queued);
  // The loop closed while its signal was on the way, which refused it then.
  if (recorded && recorded.accepted !== null) return null;
  const scope = { loopId: loop.id, rubricId: isRubricAct(queued.kind) ? loop.rubricId : null };
  const act = recorded ?? (await insertAct(db, scope, { ...queued, id: queued.id ?? randomUUID() }));
  // The ledger is asked too, since a reset makes the workflow forget what was running.
  const duringCommand = [queued.during, loop.step].some((step) => runsCommand(step, loop.spec, rubric));
  const [runId = ''] = queued.arrival.split('/');
  const suspect = !recorded && (duringCommand || (await wasRefusedInAnotherRun(db, act, runId)));

  const outcome: Outcome =
    !recorded && queued.malformed
      ? { accepted: false, verified: false, reason: queued.malformed }
      : isRubricAct(act.kind)
        ? await decideEdit(db, act, suspect)
        : await ruleOnLoopAct(db, state, rubric, act, suspect);
  await settleAct(db, act, queued.arrival, outcome);
  return outcome.change ?? null;
}

async function ruleOnLoopAct(
  db: Db,
  state: LoopState,
  rubric: Rubric,
  act: StoredAct,
  suspect: boolean,
): Promise<Outcome> {
  const loopId = currentLoopId();
  if (await idIsSpent(db, act))
    return { accepted: false, verified: false, reason: 'an act with this id was already taken' };
  // Trying again after a limit or an error moves no bar, so anyone may.
  const owners = act.kind === 'retry' && state.hold ? [] : rubric.owners;
  const { verified, refusal } = await checkSender(owners, act, { loopId }, suspect);
  if (refusal) return { accepted: false, verified, reason: refusal };
  const ruling = ruleOn(state, act);
  if (!ruling.accepted) return { accepted: false, verified, reason: ruling.reason };

  if (act.kind === 'retry' && state.hold?.reason === 'limit') await liftLimit(db, loopId);
  // So that a `wait` which follows the act does not report the wait that it has ended.
  if (decide(apply(state, ruling.change)).kind !== 'wait') await setStatus(db, loopId, RUNNING);
  return { accepted: true, verified, reason: null, target: ruling.target, change: ruling.change };
}

function runsCommand(step: StepName | null, spec: LoopSpec, rubric: Rubric): boolean {
  if (step === 'write') return spec.writer.kind === 'command';
  if (step === 'review' || step === 'policy') return reviewerOf(spec, rubric).kind === 'command';
  return step === 'evidence' || (step === 'gate' && (rubric.checks.length > 0 || rubric.setup !== null));
}
