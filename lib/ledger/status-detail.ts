import type { WaitReason } from '../../workflows/loop/decide.js';
import type { EscalationReason, Hold, RubricStanding } from '../../workflows/loop/state.js';
import { firstLine, plural, short, some } from '../common/text.js';
import { verdictText } from '../judging/verdicts/findings.js';
import { type GateVerdict, retiredBy, withStatus } from '../judging/verdicts/verdict.js';
import { HAS_QUESTION } from '../views/loop.js';
import { findWrite, lastWrittenRound, reasonForGivingUp } from './drafts.js';
import type { Db } from './ledger.js';
import { listLoops } from './list-loops.js';
import { loopOf, type LoopRecord } from './loops.js';
import { notesOf, unaskedFor } from './notes.js';
import { requestsOf, type StoredRequest } from './requests.js';
import { proposalsOf } from './rubric-versions.js';
import { verdictsOfRound } from './verdicts.js';

// The words that stand beside a status, made from what the ledger holds.

export interface Waiting {
  reason: WaitReason;
  round: number;
  rubric: RubricStanding;
  hold: Hold | null;
}

export async function describeWait(
  db: Db,
  loop: LoopRecord,
  { reason, round, rubric, hold }: Waiting,
): Promise<string | null> {
  if (reason === 'rubric') {
    const pending = (await proposalsOf(db, loop.rubricId ?? '')).find(({ state }) => state === 'pending');
    if (pending?.problem)
      return `The file cannot be approved as it is. Mend it, or reject the edit. ${pending.problem}`;
    return pending ? `${pending.path} now holds version ${short(pending.version)}.` : null;
  }
  if (reason === 'limit' || reason === 'error') {
    const failure = loop.failure;
    const until = hold?.reason === 'limit' ? ` It goes on at ${new Date(hold.untilMs).toISOString()}.` : '';
    return failure
      ? `${failure.message}${until}\n${failure.detail}`.trim()
      : `The step's worker kept dying or timing out.${until}`;
  }
  const { gate, review, policy } = await verdictsOfRound(db, loop.id, round, rubric.version);
  const isAsking = reason === 'permission' || reason === 'ship';
  const asked = isAsking ? await askedOf(db, loop.id, gate) : null;
  const guarded = (asked?.guarded ?? []).slice(0, 50).map(({ path, reason: why }) => `${path}: ${why}`);
  if (asked?.isFirst) return guarded.join('\n') || HAS_QUESTION;
  const retired = isAsking ? retiredBy(gate).map(({ id }) => id) : [];
  const lines = [
    ...guarded,
    ...(retired.length > 0 ? [`The draft retires ${plural(retired.length, 'test')}: ${some(retired)}.`] : []),
    ...(reason === 'ship' ? doubtLines(gate) : []),
    ...withStatus(review, 'BLOCKED').map((item) => `Item ${item.id} (${firstLine(item.text)})${verdictText(item)}`),
    ...withStatus(policy, 'NEEDS_HUMAN').map(
      (rule) => `Policy rule ${rule.id} (${firstLine(rule.text, 300)})${verdictText(rule)}`,
    ),
    ...(policy?.unseen ? [policy.unseen] : []),
  ];
  return lines.join('\n') || null;
}

function doubtLines(gate: GateVerdict | undefined): string[] {
  return (gate?.doubts ?? []).slice(0, 20).map(({ text }) => text);
}

export async function describeEscalation(db: Db, loopId: string, reason: EscalationReason): Promise<string | null> {
  const [loop] = await listLoops(db, { ids: [loopId] });
  if (!loop) return null;
  // After a timeout, what the loop waited for is still what a person needs to know.
  if (reason === 'timeout') return loop.detail;
  if (reason === 'undecided')
    return doubtLines(
      (await verdictsOfRound(db, loopId, loop.round, (await loopOf(db, loopId)).rubricVersion)).gate,
    ).join('\n');
  if (reason === 'gave-up') return reasonForGivingUp(db, loopId);
  const last = await findWrite(db, loopId, (await lastWrittenRound(db, loopId)) ?? 0);
  const hasLateNote = unaskedFor(await notesOf(db, loopId)).length > (last?.notesHad ?? 0);
  return hasLateNote
    ? `A note came too late for its writer. \`countersign continue ${loopId}\` gives it to one.`
    : null;
}

type Asked = Pick<StoredRequest, 'guarded' | 'diff'> & { isFirst: boolean };

/** What a loop that waits asks to have allowed: before any judge, or else with its gate's verdict in hand. */
export async function askedOf(db: Db, id: string, gate: GateVerdict | undefined): Promise<Asked | null> {
  const first = (await requestsOf(db, id)).find(({ answer }) => answer === null);
  if (first) return { ...first, isFirst: true };
  return gate?.guarded ? { guarded: gate.guarded.changes, diff: gate.guarded.diff, isFirst: false } : null;
}
