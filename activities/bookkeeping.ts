import { ApplicationFailure } from '@temporalio/activity';
import { unfinishedOf } from '../lib/agents/sessions/unfinished.js';
import { messageOf, ServiceError } from '../lib/common/errors.js';
import { RELEASE } from '../lib/common/package.js';
import { summarize } from '../lib/judging/verdicts/summarize.js';
import { undecidedActs } from '../lib/ledger/acts.js';
import { saveDraft, saveWrite } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { forgetCheckpoint } from '../lib/ledger/journal.js';
import type { Db } from '../lib/ledger/ledger.js';
import { listLoops } from '../lib/ledger/list-loops.js';
import { lockLoop, type LoopRecord, noteStart, resumptionOf, rubricMoveOf } from '../lib/ledger/loops.js';
import { continuationOf } from '../lib/ledger/relatives.js';
import { rubricAt, rubricOfLoop } from '../lib/ledger/rubric-versions.js';
import { loopStateOf } from '../lib/ledger/state.js';
import { describeEscalation, describeWait, type Waiting } from '../lib/ledger/status-detail.js';
import { recordStatus } from '../lib/ledger/status.js';
import { outdateGates } from '../lib/ledger/upgrade.js';
import { verdictsOfRound } from '../lib/ledger/verdicts.js';
import { takeQueuedActs } from '../lib/rubric/acts/take.js';
import { type Decision, type Wait, waitOf } from '../workflows/loop/decide.js';
import type { QueuedAct } from '../workflows/loop/signals.js';
import {
  ESCALATION_REASONS,
  type EscalationReason,
  type LoopState,
  type Outcome,
  passes,
  type RubricStanding,
  type Transition,
} from '../workflows/loop/state.js';
import { followsRubric } from '../workflows/loop/status.js';
import { stricterTerms, type Terms } from '../workflows/loop/terms.js';
import { issueRefusal } from './deliver.js';
import { dropEarlyGate } from './early-gate.js';
import { currentLoop, currentWorkflowId, type Services, withOwnVariables } from './services.js';

// What `reviewLoop` reads from the ledger and tells it, between its steps.

export interface Opened {
  state: LoopState;
  /** The wait that it is in already, where its workflow is started anew. */
  wait: { reason: Wait['reason']; sinceMs: number } | null;
}

/** A loop's state comes from the ledger. Its starter can only make its terms stricter. */
export async function openLoop({ ledger, heartbeatMs }: Services, asked: Partial<Terms>): Promise<Opened> {
  const known = await currentLoop(ledger);
  const isNoted = !known.awaitsStart && known.release === RELEASE;
  const loop = isNoted ? known : await ledger.transaction((db) => begin(db, asked));
  if (!loop.open) throw ApplicationFailure.nonRetryable('This loop has already ended.');

  const state = await ledger.snapshot((db) => loopStateOf(db, loop));
  const reason = loop.status === 'running' ? null : waitOf(state);
  return {
    state: { ...state, settings: { ...state.settings, heartbeatMs } },
    wait: reason && { reason, sinceMs: loop.updatedAt.getTime() },
  };
}

/** The terms are stored, since delivery takes nothing from the workflow on trust. */
async function begin(db: Db, asked: Partial<Terms>): Promise<LoopRecord> {
  await lockLoop(db, currentWorkflowId());
  const loop = await currentLoop(db);
  if (!loop.open) return loop;
  if (loop.release !== RELEASE) await outdateGates(db, loop.id);
  const { policy } = await rubricAt(db, loop.standing.version);
  const { terms, ignored } = stricterTerms(loop.spec, asked, { needsPerson: policy !== null });
  for (const key of ignored)
    await warn(db, loop.id, `Its workflow was started with a ${key} that it cannot have, so that stays ${terms[key]}.`);
  await noteStart(db, loop.id, { ...loop.spec, ...terms });
  return currentLoop(db);
}

export function takeActs(
  { ledger, trustsSignals }: Services,
  input: { state: LoopState; acts: QueuedAct[] },
): Promise<Transition[]> {
  return ledger.transaction((db) => takeQueuedActs(db, currentWorkflowId(), input.state, input.acts, trustsSignals));
}

/** Asked before a wait times out. An act that was recorded in time counts, however late its signal is. */
export async function isActOnItsWay({ ledger }: Services, { rubric }: { rubric: RubricStanding }): Promise<boolean> {
  return ledger.snapshot(async (db) => {
    const loop = await currentLoop(db);
    if (rubricMoveOf(loop, rubric)) return true;
    return (
      (await undecidedActs(db, { loopId: loop.id, rubricId: followsRubric(loop) ? loop.rubricId : null })).length > 0
    );
  });
}

/** Says in the ledger what a loop waits for, unless something has ended that wait meanwhile: then it gives that. */
export function recordWait({ ledger }: Services, input: Waiting): Promise<Transition | null> {
  return ledger.transaction(async (db) => {
    await lockLoop(db, currentWorkflowId());
    const loop = await currentLoop(db);
    const news = rubricMoveOf(loop, input.rubric) ?? resumptionOf(loop, input.hold);
    if (news) return news;
    const detail = await describeWait(db, loop, input);
    await recordStatus(db, loop.id, { kind: 'wait', reason: input.reason }, { detail });
    return null;
  });
}

export async function recordEscalation(
  services: Services,
  { reason, round, open }: { reason: EscalationReason; round: number | null; open: boolean },
): Promise<null> {
  const { ledger } = services;
  const id = currentWorkflowId();
  if (!open) {
    const loop = await currentLoop(ledger);
    await keepUnfinished(services, loop);
    if (round !== null) await withOwnVariables(services, loop.spec, (own) => issueRefusal(own, loop, round));
  }
  const decision: Decision = open
    ? { kind: 'wait', reason: 'escalated', because: reason }
    : { kind: 'end', outcome: { status: 'escalated', reason } };
  return ledger.transaction(async (db) => {
    await recordStatus(db, id, decision, { detail: await describeEscalation(db, id, reason), resultRound: round });
    return null;
  });
}

export async function recordEnd(
  services: Services,
  { status, version }: { status: 'cancelled' | 'unchanged'; version: string },
): Promise<void> {
  const { ledger } = services;
  await dropEarlyGate(currentWorkflowId());
  await keepUnfinished(services, await currentLoop(ledger));
  return ledger.transaction(async (db) => {
    const loop = await currentLoop(db);
    // `unchanged` exits 0, so like an approval it is worked out again from the ledger.
    if (status === 'unchanged' && !(await basePasses(db, loop, version))) {
      const detail = "The ledger's verdicts do not show that the base passes.";
      return recordStatus(db, loop.id, { kind: 'failed' }, { detail });
    }
    if (status === 'cancelled' && (await continuationOf(db, loop.id))) return closeAsContinued(db, loop);
    return recordStatus(db, loop.id, { kind: 'end', outcome: { status } });
  });
}

/** An escalated loop stays so, with its best round. */
async function closeAsContinued(db: Db, { id }: LoopRecord): Promise<void> {
  const [loop] = await listLoops(db, { ids: [id] });
  const reason = ESCALATION_REASONS.find((one) => one === loop?.reason);
  const outcome: Outcome = reason ? { status: 'escalated', reason } : { status: 'cancelled' };
  await recordStatus(db, id, { kind: 'end', outcome }, { resultRound: loop?.resultRound });
}

async function basePasses(db: Db, loop: LoopRecord, version: string): Promise<boolean> {
  const verdicts = await verdictsOfRound(db, loop.id, 0, version);
  const summary = summarize('', await rubricOfLoop(db, loop, version), verdicts);
  return !summary.isOutdated && passes(summary) && (loop.spec.ifFailing || summary.isAlreadyDone === true);
}

/** Before a loop closes, stores its writer's unfinished work as a last round. */
async function keepUnfinished({ ledger, disk }: Services, loop: LoopRecord): Promise<void> {
  const { id } = loop;
  const advice = `\`countersign diff ${id}\` shows it, and \`countersign continue ${id}\` goes on from it.`;
  try {
    const unfinished = loop.open ? await unfinishedOf(ledger, disk, loop) : null;
    if (!unfinished) return;
    const { changes, write, draft, patch } = unfinished;
    await ledger.transaction(async (db) => {
      await saveWrite(db, id, draft.round, changes, write);
      await saveDraft(db, id, draft, changes, patch);
      await forgetCheckpoint(db, id);
      await warn(db, id, `The work of round ${draft.round} so far is kept, and no judge has seen it. ${advice}`);
    });
  } catch (error) {
    if (error instanceof ServiceError) throw error;
    // The ledger still has the files, so any command that can read the base makes the same draft of them.
    await warn(ledger, id, `The writer's last work is kept, but its base cannot be read now: ${messageOf(error)}`);
  }
}
