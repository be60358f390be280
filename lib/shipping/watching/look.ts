import pLimit from 'p-limit';
import { isDelivered } from '../../../workflows/loop/status.js';
import { isSpent } from '../../agents/sessions/budget.js';
import { plural, some } from '../../common/text.js';
import type { Ledger } from '../../ledger/ledger.js';
import { loopOf, type LoopRecord } from '../../ledger/loops.js';
import { awaitsPush, latestOnPullRequest } from '../../ledger/pull-requests.js';
import { spendOfBatch } from '../../ledger/spend.js';
import { endWatch, recordPrProblem } from '../../ledger/status.js';
import { viewLoop } from '../../ledger/view.js';
import {
  findWatch,
  keysTakenUp,
  lockWatch,
  takeUp,
  unattendedFollowUps,
  updateWatch,
  type Watch,
} from '../../ledger/watches.js';
import { formatUsd } from '../../views/wording.js';
import { type Cause, planFollowUp, recordFollowUp, type Standing } from '../follow-ups/follow-up.js';
import {
  conflictsWithTarget,
  hasHeadMoved,
  hasTargetMoved,
  resultBelow,
  sourceOf,
  tipsOf,
} from '../follow-ups/tips.js';
import { problemOf, publishLoop } from '../forges/publish.js';
import { BranchHasMoved } from '../forges/push.js';
import type { Machine } from '../forges/route.js';
import { RateLimited } from '../github/api.js';
import { type Comment, commentsOn, viewerOf } from '../github/comments.js';
import { type OnGitHub, readPull, stateOf } from '../github/pulls.js';
import { actOn, askerOf } from './comment-acts.js';
import { asksForWork, commandIn, isSettled, People, requestOf } from './directions.js';
import { sortJobs } from './failed-jobs.js';

// One look at a watched pull request: has it ended, what have people said, and does it need a follow-up?

const UNATTENDED_FOLLOW_UPS = 3;

export interface Looking extends Machine {
  ledger: Ledger;
  watch: Watch;
  on: OnGitHub;
}

export async function look(looking: Looking): Promise<void> {
  const { ledger, watch, on } = looking;
  const pull = await readPull(on);
  const state = stateOf(pull);
  if (state !== 'open') return ledger.transaction((db) => endWatch(db, watch.url, state, 'its watch'));

  const last = await latestOnPullRequest(ledger, await loopOf(ledger, watch.loopId));
  const taken = await keysTakenUp(ledger, watch.url);
  const { all, asking, hasActed, unheard } = await readComments(looking, last, taken);
  const hold = (why: string | null): Promise<void> => updateWatch(ledger, watch.id, { hold: why });
  // One follow-up at a time. Comments wait for the next, so that no draft is replaced while an owner reads it.
  if (hasActed || (last.open && last.status !== 'escalated')) return hold(null);

  const result = await resultBelow(ledger, last);
  if (awaitsPush(last)) {
    const outcome = await pushAgain(looking, last);
    const refused = `The result of ${last.id} cannot be pushed. \`countersign status ${last.id}\` says why.`;
    if (outcome !== 'moved') return hold(outcome === 'pushed' ? null : refused);
  }

  const pr = { ...pullRequestOf(last), head: pull.head.ref, onto: pull.base.ref };
  const standing = { last, result, tips: await tipsOf(looking.disk, sourceOf(last), pr, result) };
  const requests = await pLimit(1).map(asking, (one) =>
    requestOf(one, earlierInThread(all, one), result?.judgedBy.createdAt),
  );
  const { cause, keys, reports } = await causeOf(looking, standing, requests, taken);
  await updateWatch(ledger, watch.id, { reports: [...reports, ...unheard] });
  if (!cause)
    return hold(
      isDelivered(last) || last.open
        ? null
        : `${last.id} has ended with no result. A comment gives its writer more rounds.`,
    );
  const why = await whyPaused(looking, last, cause);
  await hold(why);
  if (why === null) await begin(looking, standing, cause, { keys, asking });
}

function pullRequestOf({ id, pullRequest }: LoopRecord): NonNullable<LoopRecord['pullRequest']> {
  if (!pullRequest) throw new Error(`The loop ${id} has no pull request.`);
  return pullRequest;
}

function earlierInThread(all: Comment[], comment: Comment): Comment[] {
  return comment.thread === null
    ? []
    : all.slice(0, all.indexOf(comment)).filter(({ thread }) => thread === comment.thread);
}

/**
 * Records the acts, and passes over strangers for good. `asking` are the comments that wait for a follow-up. `unheard`
 * says whose cannot be told from a stranger's.
 */
async function readComments(
  { ledger, watch, on }: Looking,
  last: LoopRecord,
  taken: Set<string>,
): Promise<{ all: Comment[]; asking: Comment[]; hasActed: boolean; unheard: string[] }> {
  const all = await commentsOn(on);
  const fresh = all.filter(({ key }) => !taken.has(key));
  const people = new People(on.github, fresh.length > 0 ? await viewerOf(on.github) : null);
  const asking: Comment[] = [];
  const unknown = new Set<string>();
  let hasActed = false;
  for (const comment of fresh) {
    const { author, key, body } = comment;
    const command = commandIn(body);
    const wantsSomething = command !== null || (asksForWork(comment) && !isSettled(comment, all, watch.askedAt));
    const counts = wantsSomething && (await people.mayDirect(comment));
    if (author && counts === null) unknown.add(author.login);
    else if (!author || !counts) await takeUp(ledger, watch.url, { key });
    else if (!command) asking.push(comment);
    else {
      await actOn(ledger, { watch, last, people }, { ...comment, author }, command);
      hasActed = true;
    }
  }
  const unheard = `The comments of ${some([...unknown])} wait, since the token of gh may not ask GitHub who has write access.`;
  return { all, asking, hasActed, unheard: unknown.size > 0 ? [unheard] : [] };
}

/** Where the branch has moved, a follow-up has to merge the two. */
async function pushAgain(looking: Looking, { id }: LoopRecord): Promise<'pushed' | 'moved' | 'refused'> {
  const { ledger } = looking;
  const loop = await viewLoop(ledger, id, null);
  try {
    if (loop) await publishLoop(looking, loop, { asks: false });
    return 'pushed';
  } catch (error) {
    if (error instanceof BranchHasMoved) return 'moved';
    if (error instanceof RateLimited) throw error;
    await ledger.transaction((db) => recordPrProblem(db, id, problemOf(id, error)));
    return 'refused';
  }
}

/** Null where nothing calls for a follow-up. `keys` are those of the jobs that it takes up. */
async function causeOf(
  { ledger, watch, on }: Looking,
  { last, result, tips }: Standing,
  requests: Cause['requests'],
  taken: Set<string>,
): Promise<{ cause: Cause | null; keys: string[]; reports: string[] }> {
  // A follow-up that has got nowhere would get no further by itself.
  const isStuck = !isDelivered(last) && last.spec.contract.hasWriter;
  if (isStuck && requests.length === 0 && tips.head === last.spec.contract.given?.head)
    return { cause: null, keys: [], reports: [] };

  const conflicts = await conflictsWithTarget(tips);
  const jobs = await sortJobs(on.github, { ...tips, hasTargetMoved: await hasTargetMoved(tips) }, taken);
  for (const key of jobs.passedOver.filter((one) => !taken.has(one))) await takeUp(ledger, watch.url, { key });
  const failed = [...jobs.toRepair.map(({ name }) => name), ...jobs.mendedOnTarget];
  const reasons = [
    (await hasHeadMoved(tips, result)) && 'new commits',
    requests.length > 0 && plural(requests.length, 'comment'),
    conflicts.length > 0 && `a conflict with ${tips.pr.onto}`,
    failed.length > 0 && `failed CI (${some(failed, 3)})`,
  ].filter((reason) => reason !== false);
  // CI has run on the branch as merged into its target.
  const mergesTarget = conflicts.length > 0 || failed.length > 0;
  const cause = { text: `for ${reasons.join(' and ')}`, mergesTarget, requests, jobs: jobs.toRepair };
  return { cause: reasons.length > 0 ? cause : null, keys: jobs.keys, reports: jobs.reports };
}

async function whyPaused(
  { ledger, watch }: Looking,
  { id }: LoopRecord,
  { text, requests }: Cause,
): Promise<string | null> {
  const { budgetUsd } = watch.spec;
  const due = `A follow-up is due ${text}`;
  if (isSpent(budgetUsd, await spendOfBatch(ledger, watch.id)))
    return `${due}, but the budget of ${formatUsd(budgetUsd)} is spent. \`countersign pr ${id} --watch --budget USD\` raises it.`;
  if (requests.length === 0 && (await unattendedFollowUps(ledger, watch)) >= UNATTENDED_FOLLOW_UPS)
    return `${due}, but ${UNATTENDED_FOLLOW_UPS} have run with no word from a person. A comment, or \`countersign pr ${id} --watch\`, lets it go on.`;
  return null;
}

async function begin(
  { ledger, disk, watch }: Looking,
  standing: Standing,
  cause: Cause,
  items: { keys: string[]; asking: Comment[] },
): Promise<void> {
  const { id, url, spec } = watch;
  const context = { db: ledger, disk, repository: sourceOf(standing.last), target: standing.tips.pr.onto };
  const followUp = await planFollowUp(context, standing, cause, { ...spec, batch: { id, budgetUsd: spec.budgetUsd } });
  await ledger.transaction(async (db) => {
    await lockWatch(db, url);
    if ((await findWatch(db, 'id', id))?.state !== 'open') return;
    if (!(await recordFollowUp(db, followUp, { name: 'its watch', watch: id }))) return;
    const loopId = followUp.id;
    for (const key of items.keys) await takeUp(db, url, { key, loopId });
    for (const one of items.asking) await takeUp(db, url, { key: one.key, loopId, answerTo: askerOf(one) });
  });
}
