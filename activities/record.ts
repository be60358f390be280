import { firstLine, short } from '../lib/common/text.js';
import { draftOf, findWrite } from '../lib/ledger/drafts.js';
import { lastFailure } from '../lib/ledger/events.js';
import type { Db } from '../lib/ledger/ledger.js';
import { listLoops, type LoopRecord } from '../lib/ledger/loops.js';
import { proposalsOf } from '../lib/ledger/proposals.js';
import { rubricAt } from '../lib/ledger/rubrics.js';
import { lockLoop, setStatus } from '../lib/ledger/status.js';
import { verdictsOf } from '../lib/ledger/verdicts.js';
import type { Wait } from '../lib/loop/decide.js';
import { type Transition, hasMoved, type Hold, type RubricStanding } from '../lib/loop/state.js';
import { passes, summarize } from '../lib/loop/summary.js';
import { type Verdicts, withStatus } from '../lib/verdicts/verdict.js';
import type { EscalationReason } from '../lib/views/loop.js';
import { currentLoop, currentLoopId, type Services } from './services.js';

interface WaitInput {
  reason: Wait['reason'];
  round: number;
  rubric: RubricStanding;
  hold: Hold | null;
}

/** Says in the ledger what a loop waits for, unless its rubric has moved meanwhile: then it gives that move. */
export function recordWait({ ledger }: Services, input: WaitInput): Promise<Transition | null> {
  return ledger.transaction(async (db) => {
    await lockLoop(db, currentLoopId());
    const loop = await currentLoop(db);
    const { standing } = loop;
    if (hasMoved(input.rubric, standing)) return { kind: 'rubric', standing };
    if (input.reason === 'escalated') return null;
    await setStatus(db, loop.id, {
      status: 'waiting',
      reason: input.reason,
      open: true,
      detail: await detailOf(db, loop, input),
    });
    return null;
  });
}

async function detailOf(db: Db, loop: LoopRecord, { reason, round, rubric, hold }: WaitInput): Promise<string | null> {
  if (reason === 'rubric') {
    const pending = (await proposalsOf(db, loop.rubricId ?? '')).find(({ state }) => state === 'pending');
    if (pending?.problem)
      return `The file cannot be approved as it is. Mend it, or reject the edit. ${pending.problem}`;
    return pending ? `${pending.path} now holds version ${short(pending.version)}.` : null;
  }
  if (reason === 'limit' || reason === 'error') {
    const failure = await lastFailure(db, loop.id);
    const until = hold?.reason === 'limit' ? ` It goes on at ${new Date(hold.untilMs).toISOString()}.` : '';
    return failure
      ? `${failure.message}${until}\n${failure.detail}`.trim()
      : `The step's worker kept dying or timing out.${until}`;
  }
  const { review, policy } = await verdictsOfRound(db, loop.id, round, rubric.version);
  const lines = [
    ...withStatus(review, 'BLOCKED').map(({ id, text, reason: why }) => `Item ${id} (${firstLine(text)}): ${why}`),
    ...withStatus(policy, 'NEEDS_HUMAN').map(
      ({ id, text, reason: why }) => `Policy rule ${id} (${firstLine(text, 300)}): ${why}`,
    ),
    ...(policy?.unseen ? [policy.unseen] : []),
  ];
  return lines.join('\n') || null;
}

async function verdictsOfRound(db: Db, loopId: string, round: number, version: string): Promise<Verdicts> {
  return verdictsOf(db, { loopId, ...(await draftOf(db, loopId, round, version)) });
}

export function recordEscalation(
  { ledger }: Services,
  input: { reason: EscalationReason; round: number | null; open: boolean },
): Promise<null> {
  const id = currentLoopId();
  return ledger.transaction(async (db) => {
    const [loop] = await listLoops(db, { ids: [id] });
    const gaveUp = input.reason === 'gave-up' ? await findWrite(db, id, loop?.round ?? 0) : null;
    // After a timeout, what the loop waited for is still what a person needs to know.
    const detail = input.reason === 'timeout' ? (loop?.detail ?? null) : (gaveUp?.reason ?? null);
    await setStatus(db, id, {
      status: 'escalated',
      reason: input.reason,
      open: input.open,
      detail,
      resultRound: input.round,
    });
    return null;
  });
}

export function recordEnd(
  { ledger }: Services,
  { status, version }: { status: 'cancelled' | 'unchanged'; version: string },
): Promise<void> {
  const id = currentLoopId();
  return ledger.transaction(async (db) => {
    // `unchanged` exits 0, so like an approval it is worked out again from the ledger.
    const unfounded =
      status === 'unchanged' &&
      !passes(summarize('', await rubricAt(db, version), await verdictsOfRound(db, id, 0, version)));
    const failed = { status: 'failed', detail: "The ledger's verdicts do not show that the base passes." } as const;
    await setStatus(db, id, { ...(unfounded ? failed : { status, detail: null }), reason: null, open: false });
  });
}
