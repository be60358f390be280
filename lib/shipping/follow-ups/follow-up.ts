import { isDelivered } from '../../../workflows/loop/status.js';
import type { FailedJob } from '../../judging/verdicts/verdict.js';
import { draftsOf, findWrite, withContent } from '../../ledger/drafts.js';
import { warn } from '../../ledger/events.js';
import { handOver, passOnNotes } from '../../ledger/hand-over.js';
import type { Db } from '../../ledger/ledger.js';
import { findLoop, lockLoop, loopOf, type LoopRecord } from '../../ledger/loops.js';
import { addFirstNote, GIVEN_DRAFT } from '../../ledger/notes.js';
import { latestOnPullRequest } from '../../ledger/pull-requests.js';
import { chainOf } from '../../ledger/relatives.js';
import { contractFor, type Given } from '../../spec/contract.js';
import { type LoopSpec, writerRoundsOf } from '../../spec/spec.js';
import type { Note } from '../../views/loop.js';
import type { FollowUpOptions } from '../forges/types.js';
import { type Child, NOT_INHERITED, recordChild } from '../merging/children.js';
import type { MergeContext } from '../merging/train.js';
import { draftOnHead, type Unfinished, unfinishedOf } from './draft.js';
import { type LastResult, type Tips } from './tips.js';

// A follow-up is an ordinary loop. It starts from the pull request's head, runs as the loop before it did, and pushes.

export interface Request extends Note {
  /** False for a remark, which a draft may meet as it is. */
  demandsChange: boolean;
}

export interface Cause {
  /** As in `for a comment, and the failed job test`. */
  text: string;
  mergesTarget: boolean;
  requests: Request[];
  jobs: FailedJob[];
}

export interface FollowUp extends Child {
  /** The round of `like` that it takes over. */
  round: number | null;
  requests: Request[];
  warnings: string[];
}

export interface Standing {
  last: LoopRecord;
  result: LastResult | null;
  tips: Tips;
}

/** Changes nothing but git's objects. */
export async function planFollowUp(
  context: MergeContext,
  { last, result, tips }: Standing,
  cause: Cause,
  options: FollowUpOptions & Pick<LoopSpec, 'batch'>,
): Promise<FollowUp> {
  const { db } = context;
  const { mergesTarget, requests, jobs } = cause;
  const drafts = await draftsOf(db, last.id);
  const [best, latest] = [
    drafts.find(({ round }) => round === last.resultRound),
    drafts.findLast(({ round }) => round > 0),
  ];
  // The branch has a given round already, so a writer's work on top of it is what could be lost.
  const isOnlyGiven = !isDelivered(last) && best?.round === 1 && last.spec.contract.given?.isCommitted;
  const taken = isOnlyGiven && latest?.draft !== best.draft ? latest : (best ?? latest);
  const unfinished = taken && !isDelivered(last) && !last.pruned ? await unfinishedIn(db, last, taken.round) : null;
  const hasNotes = requests.length > 0 || unfinished !== null;
  const draft = await draftOnHead(context, tips, { last, result, mergesTarget, hasNotes, unfinished });
  const given: Given = {
    ...draft.given,
    label: `${draft.given.label}, ${cause.text}`,
    loop: last.id,
    earlier: taken && { draft: taken.draft, dropped: [] },
  };
  const spec: LoopSpec = {
    ...last.spec,
    ...NOT_INHERITED,
    source: draft.source,
    target: last.spec.target ?? tips.pr.onto,
    contract: contractFor({ kind: 'write', given }),
    continues: last.id,
    pr: true,
    asksIfRed: undefined,
    writer: options.writer ?? last.spec.writer,
    variables: options.variables ?? last.spec.variables,
    budgetUsd: options.budgetUsd ?? last.spec.budgetUsd,
    batch: options.batch,
    // The pull request's head is round 1.
    maxRounds: (options.maxRounds ?? writerRoundsOf(last.spec)) + 1,
  };
  const { changes, allowed, warnings } = draft;
  const bar = jobs.length > 0 ? { ...draft.bar, failedCi: { jobs, changes: changes.files } } : draft.bar;
  const [root = last.id] = await chainOf(db, last.id);
  const id = await nextIdAfter(db, root);
  return {
    id,
    like: last,
    spec,
    changes,
    bar,
    allowed,
    pullRequest: tips.pr,
    round: taken?.round ?? null,
    requests,
    warnings,
  };
}

/** Null where the round is only the draft that the loop was given. */
async function unfinishedIn(db: Db, loop: LoopRecord, round: number): Promise<Unfinished | null> {
  const { given } = loop.spec.contract;
  const write = given?.isCommitted && round === 1 ? null : await findWrite(db, loop.id, round);
  return write && unfinishedOf(loop, await withContent(db, loop.id, write.changes));
}

/** As in `fix-login-follow-up-2`. */
export function followUpId(root: string, n: number): string {
  return `${root.replace(/-follow-up-\d+$/, '').slice(0, 80)}-follow-up-${n}`;
}

async function nextIdAfter(db: Db, root: string): Promise<string> {
  for (let n = 1; ; n++) if (!(await findLoop(db, followUpId(root, n)))) return followUpId(root, n);
}

/** Call it in a transaction. False where the pull request has gone on since it was planned. */
export async function recordFollowUp(
  db: Db,
  followUp: FollowUp,
  by: { name: string; watch: string | null },
): Promise<boolean> {
  const { id, like, round } = followUp;
  await lockLoop(db, like.id, 'exclusive');
  const now = await latestOnPullRequest(db, await loopOf(db, like.id));
  if (now.id !== like.id || now.status !== like.status) return false;

  await recordChild(db, { id: by.watch, taskQueue: like.taskQueue }, followUp);
  if (round !== null && !isDelivered(like)) await passOnNotes(db, like.id, round, id);
  await handOver(db, { from: now, to: id, by: by.name, round, note: null });
  for (const request of followUp.requests)
    await addFirstNote(db, id, request, request.demandsChange ? GIVEN_DRAFT : null);
  for (const warning of followUp.warnings) await warn(db, id, warning);
  return true;
}
