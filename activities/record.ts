import { describeEscalation, describeWait, type Waiting } from '../lib/ledger/details.js';
import type { Db } from '../lib/ledger/ledger.js';
import { listLoops } from '../lib/ledger/list-loops.js';
import { lockLoop, type LoopRecord, resumptionOf, rubricMoveOf } from '../lib/ledger/loops.js';
import { continuationOf } from '../lib/ledger/relatives.js';
import { rubricOfLoop } from '../lib/ledger/rubric-versions.js';
import { recordStatus } from '../lib/ledger/status.js';
import { verdictsOfRound } from '../lib/ledger/verdicts.js';
import type { Decision } from '../lib/loop/decide.js';
import { ESCALATION_REASONS, type EscalationReason, type Outcome, type Transition } from '../lib/loop/state.js';
import { passes } from '../lib/loop/summary.js';
import { summarize } from '../lib/verdicts/summarize.js';
import { issueRefusal } from './issue-receipt.js';
import { keepUnfinished } from './keep-unfinished.js';
import { currentLoop, currentWorkflowId, type Services } from './services.js';
import { withOwnVariables } from './variables.js';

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
  return !verdicts.gate?.isOutdated && passes(summarize('', await rubricOfLoop(db, loop, version), verdicts));
}
