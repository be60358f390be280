import {
  type DraftSummary,
  ESCALATION_REASONS,
  type Hold,
  type LoopState,
  type RoundState,
  settledAt,
} from '../../workflows/loop/state.js';
import { followsRubric, isDelivered } from '../../workflows/loop/status.js';
import { summarize } from '../judging/verdicts/summarize.js';
import type { ReviewVerdict } from '../judging/verdicts/verdict.js';
import type { JudgedDraft } from '../views/rounds.js';
import { boundOf, draftsOf, latestWrites, type WriteOutline } from './drafts.js';
import type { Db } from './ledger.js';
import { loopOf, type LoopRecord } from './loops.js';
import { notesAgainst, notesOf, type StoredNote, unaskedFor } from './notes.js';
import { requestsOf, type StoredRequest } from './requests.js';
import { rubricOfLoop } from './rubric-versions.js';
import { retriesAndShipsOf } from './ships.js';
import { limitOfLoop } from './spend.js';
import { unfinishedOf } from './unfinished-reviews.js';
import { type Judged, lastReviewOf, verdictsOfEach } from './verdicts.js';

// A loop's state, as far as the ledger shows it. A workflow starts from this, and the view's actions are read off it.

/** The base and each round, with its rubric and verdicts, oldest first. */
export async function judgedDrafts(db: Db, loop: LoopRecord): Promise<JudgedDraft[]> {
  const loopId = loop.id;
  const all: JudgedDraft[] = [];
  const notesOn = await notesAgainst(db, loopId);
  const writes = await latestWrites(db, loopId);
  const drafts = await draftsOf(db, loopId);
  const verdicts = await verdictsOfEach(db, loopId, drafts);
  for (const [i, draft] of drafts.entries()) {
    all.push({
      ...draft,
      sentBack: notesOn(draft),
      stoppedAt: stoppedAt(loop, draft.round, writes.get(draft.round) ?? null),
      rubric: await rubricOfLoop(db, loop, draft.version),
      // Work that ends in a question is not handed in, although a judged draft may have the same files.
      verdicts: writes.get(draft.round)?.ending === 'asked' ? {} : (verdicts[i] ?? {}),
    });
  }
  return all;
}

export async function deliveredDraftOf(db: Db, loop: LoopRecord): Promise<JudgedDraft | undefined> {
  return isDelivered(loop) ? (await judgedDrafts(db, loop)).find(({ round }) => round === loop.resultRound) : undefined;
}

/** The reviews whose findings a round's review has to close: the last that were finished, and any that has stopped since. */
export async function reviewsUpTo(db: Db, loop: LoopRecord, round: number, resumed?: Judged): Promise<ReviewVerdict[]> {
  return [...(await finishedReviews(db, loop, round)), ...(await unfinishedOf(db, loop.id, resumed))];
}

/**
 * The last review of the work up to a round, under whichever version of the rubric. Where that work was taken from another
 * loop, that loop's own last review follows, which may be of a later draft.
 */
async function finishedReviews(db: Db, loop: LoopRecord, round: number): Promise<ReviewVerdict[]> {
  const drafts = (await draftsOf(db, loop.id)).filter((one) => one.round <= round);
  const own = await lastReviewOf(
    db,
    loop.id,
    drafts.map(({ draft }) => draft),
  );
  const { loop: from, earlier } = loop.spec.contract.given ?? {};
  if (!from || !earlier || (own && own.draft !== earlier.draft)) return own ? [own.review] : [];
  const source = await loopOf(db, from);
  const ofSource = await draftsOf(db, from);
  const [given, lastRound] = [ofSource.findLast(({ draft }) => draft === earlier.draft), ofSource.at(-1)?.round ?? 0];
  // Whoever shipped a draft has taken it with its findings.
  if (isDelivered(source) && source.resultRound === given?.round) return own ? [own.review] : [];
  const latest = await reviewsUpTo(db, source, lastRound);
  if (own) return [own.review, ...latest];
  return given && latest.length > 0 && given.round < lastRound
    ? [...(await reviewsUpTo(db, source, given.round)), ...latest]
    : latest;
}

/** The limit at which a round's writer was stopped. An approval that a loop has ended with stands. */
export function stoppedAt(loop: LoopRecord, round: number, write: WriteOutline | null): string | null {
  const wasApproved = loop.status === 'approved' && loop.resultRound === round;
  return wasApproved ? null : boundOf(write);
}

/** `drafts` spares reading them again. */
export async function loopStateOf(db: Db, loop: LoopRecord, drafts?: JudgedDraft[]): Promise<LoopState> {
  const { maxRounds, shipIt, stepTimeoutMs, ifFailing, asksIfRed, contract } = loop.spec;
  const waitForMs = contract.waitForMs ?? loop.spec.waitForMs;
  const { hasWriter, given } = contract;
  const stored: Stored = {
    loop,
    drafts: drafts ?? (await judgedDrafts(db, loop)),
    writes: await latestWrites(db, loop.id),
    notes: await notesOf(db, loop.id),
    request: (await requestsOf(db, loop.id)).find(({ answer }) => answer === null),
    acts: await retriesAndShipsOf(db, loop.id),
  };
  // A write that was sent back, or that its writer gave up on, has not made a round.
  const written = [...stored.writes].filter(([, { answer, ending }]) => answer === null && ending !== 'gave-up');
  const because = ESCALATION_REASONS.find((one) => one === loop.reason);
  const hold = await holdOf(db, loop);
  const ship = stored.acts.map(({ transition }) => transition).findLast((one) => one?.kind === 'shipped');
  return {
    settings: {
      maxRounds,
      shipIt,
      waitForMs,
      stepTimeoutMs,
      ifFailing,
      asksIfRed,
      hasWriter,
      ...(given && { isGiven: true }),
    },
    rubric: followsRubric(loop) && loop.step !== 'deliver' ? loop.standing : settledAt(loop.rubricVersion),
    rounds: [
      { summary: summaryOf(stored, 0), sentBack: false },
      ...written.map(([n, write]) => roundOf(stored, n, write)),
    ],
    notes: unaskedFor(stored.notes).length,
    hold,
    limitedSinceMs: hold?.reason === 'limit' ? loop.updatedAt.getTime() : null,
    ship: ship ? { round: ship.round } : null,
    escalation: because ? { reason: because, splitDone: true } : null,
    outcome: null,
  };
}

interface Stored {
  loop: LoopRecord;
  drafts: JudgedDraft[];
  writes: Map<number, WriteOutline>;
  notes: StoredNote[];
  /** The one that waits for an answer. */
  request: StoredRequest | undefined;
  acts: Awaited<ReturnType<typeof retriesAndShipsOf>>;
}

function summaryOf({ drafts }: Stored, n: number): DraftSummary | null {
  const judged = drafts.find(({ round }) => round === n);
  return judged?.verdicts.gate ? summarize(judged.draft, judged.rubric, judged.verdicts, judged.dropped) : null;
}

function roundOf(stored: Stored, n: number, write: WriteOutline): RoundState {
  const { loop, drafts, writes, notes, request, acts } = stored;
  const draft = drafts.find(({ round }) => round === n);
  const given = n === 1 ? loop.spec.contract.given : null;
  const isAsking = request?.round === n && draft?.rubric.version === loop.standing.version;
  const against = notes.filter(({ target, isFirst }) =>
    isFirst ? given !== null && target !== null : target === draft?.draft,
  );
  const notesByNextRound = writes.get(n + 1)?.notesHad ?? unaskedFor(notes).length;
  const missedNote = write.notesHad < notesByNextRound;
  const wasGateRetried = acts.some(
    ({ transition, target }) => transition?.kind === 'gate-retried' && target === draft?.draft,
  );
  return {
    summary: isAsking || write.ending === 'asked' ? null : summaryOf(stored, n),
    sentBack: against.some(({ kind }) => kind === 'revised' || kind === 'noted'),
    ...((missedNote || given?.isUnfinished || stoppedAt(loop, n, write)) && { toWriter: true }),
    ...(write.ending === 'budget' && !given && { outOfBudget: true }),
    ...(wasGateRetried && { gateRetried: true }),
    ...(isAsking && { request: request.draft }),
    ...(isAsking && write.ending === 'asked' && { question: request.guarded.length > 0 ? 'with-changes' : 'alone' }),
  };
}

async function holdOf(db: Db, { id, reason }: LoopRecord): Promise<Hold | null> {
  if (reason === 'limit') return { reason, untilMs: (await limitOfLoop(db, id))?.getTime() ?? Date.now() };
  return reason === 'error' ? { reason } : null;
}
