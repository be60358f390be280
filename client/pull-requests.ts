import { isDelivered } from '../workflows/loop/status.js';
import { InputError, ServiceError } from '../lib/common/errors.js';
import { findLanding, type LandingRecord } from '../lib/ledger/landings.js';
import type { Db } from '../lib/ledger/ledger.js';
import { findLoop, loopOf, type LoopRecord } from '../lib/ledger/loops.js';
import { post } from '../lib/ledger/outbox.js';
import { latestOnPullRequest } from '../lib/ledger/pull-requests.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { recordPrProblem } from '../lib/ledger/status.js';
import { openWatchOf, startWatch } from '../lib/ledger/watches.js';
import { followUpId, planFollowUp, recordFollowUp, type Standing } from '../lib/shipping/follow-ups/follow-up.js';
import { hasHeadMoved, hasTargetMoved, resultBelow, sourceOf, tipsOf } from '../lib/shipping/follow-ups/tips.js';
import { postLoop, problemOf, type Published, publishLanding, publishLoop } from '../lib/shipping/forges/publish.js';
import { stillOpen } from '../lib/shipping/forges/pull-request.js';
import { BranchHasMoved } from '../lib/shipping/forges/push.js';
import { assertCanWatch, remoteAndForgeOf } from '../lib/shipping/forges/route.js';
import type { FollowUpOptions, PullRequest, PullRequestOptions } from '../lib/shipping/forges/types.js';
import { onGitHub } from '../lib/shipping/github/pulls.js';
import { recordChild, rubricKeyOf } from '../lib/shipping/merging/children.js';
import { FROM_THE_BASE } from '../lib/spec/contract.js';
import { parsePullRequestOptions } from '../lib/spec/options.js';
import { reboundWarning, standingOf } from '../lib/views/wording.js';
import { gitConfig, type Repository } from '../lib/workspace/git/repository.js';
import type { PullRequestResult } from './api.js';
import type { Connection } from './connection.js';
import { whoAmI } from './identity.js';
import { assertGitCanMerge } from './land.js';
import { readLoop, recordOf, waitFor } from './loops.js';
import { agentOf } from './spec.js';
import { warnIfNoWorker } from './stack.js';
import { assertCanConfine } from './start.js';

// `pr`, with `--refresh` and `--watch`. It runs here, with the caller's own logins.

/** Any loop of a pull request stands for the latest. */
export async function pullRequest(
  connection: Connection,
  id: string,
  input: PullRequestOptions,
): Promise<PullRequestResult> {
  const options = parsePullRequestOptions(input);
  const { refresh, watch } = options;
  if (refresh || watch) await assertGitCanMerge();
  const ledger = await connection.ledger();
  const landing = await findLanding(ledger, id);
  const named = landing ? await findLoop(ledger, followUpId(id, 1)) : await recordOf(connection, id);
  const last = named && (await latestOnPullRequest(ledger, named));
  if (watch)
    await assertIsOnGitHub(
      connection,
      last?.pullRequest ?? landing?.pullRequest,
      landing?.spec.repository ?? (last && sourceOf(last)),
      options,
    );

  let followUp: string | null = null;
  let pr: PullRequest;
  if (last) {
    pr = await bringUpToDate(connection, last, options);
    if (refresh) followUp = await refreshLoop(connection, await loopOf(ledger, last.id), options);
  } else if (landing) {
    pr = await openForLanding(connection, landing, options);
    if (refresh || watch) followUp = await takeOverLanding(connection, { ...landing, pullRequest: pr }, options);
  } else throw new Error('A landing or a loop was found.');

  const { url } = pr;
  if (watch) await startWatching(connection, await loopOf(ledger, followUp ?? last?.id ?? ''), url, options);
  if (!refresh) return { url };
  return { url, loop: followUp === null ? null : await (options.detach ? readLoop : waitFor)(connection, followUp) };
}

async function assertIsOnGitHub(
  { settings: { env } }: Connection,
  known: PullRequest | null | undefined,
  repository: Repository | null,
  options: PullRequestOptions,
): Promise<void> {
  if (known) assertCanWatch(onGitHub(known, env) ? 'github' : (known.forge ?? 'gitlab'));
  else if (repository) assertCanWatch((await remoteAndForgeOf(repository, options, env)).forge);
}

function shown({ progress }: Connection, { pullRequest: pr, warnings }: Published): PullRequest {
  for (const warning of warnings) progress(`warning: ${warning}`);
  return pr;
}

async function openForLanding(
  connection: Connection,
  landing: LandingRecord,
  options: PullRequestOptions,
): Promise<PullRequest> {
  if (landing.pullRequest && (options.refresh || options.watch)) return landing.pullRequest;
  const publisher = { disk: connection.disk, env: connection.settings.env, ledger: await connection.ledger() };
  return shown(connection, await publishLanding(publisher, landing, options));
}

/** Gives the pull request what the loop has for it: its result, its findings, or both. */
async function bringUpToDate(
  connection: Connection,
  last: LoopRecord,
  options: PullRequestOptions,
): Promise<PullRequest> {
  const { id, spec, pullRequest: known } = last;
  const ledger = await connection.ledger();
  const publisher = { disk: connection.disk, env: connection.settings.env, ledger };
  const followsUp = Boolean(options.refresh || options.watch);
  const isOnlyPosted = spec.post && (!spec.pr || !isDelivered(last));
  const isLeftToFollowUp = followsUp && (last.isPublished || !isDelivered(last)) && options.onto === undefined;
  try {
    const asks = !followsUp;
    const pr =
      known && (isOnlyPosted || isLeftToFollowUp)
        ? known
        : shown(connection, await publishLoop(publisher, await readLoop(connection, id), { ...options, asks }));
    if (spec.post) await postLoop(publisher, id, AbortSignal.timeout(POST_MS));
    await ledger.transaction((db) => recordPrProblem(db, id, null));
    return pr;
  } catch (error) {
    if (known && followsUp && error instanceof BranchHasMoved) return known;
    if (!(error instanceof ServiceError)) throw error;
    const problem = problemOf(id, error);
    if (!(await openWatchOf(ledger, known?.url))) await ledger.transaction((db) => recordPrProblem(db, id, problem));
    throw new ServiceError(problem);
  }
}

const POST_MS = 10 * 60_000;

/** Null where the pull request has been judged as it is, on its target's tip. */
async function refreshLoop(
  connection: Connection,
  last: LoopRecord,
  options: PullRequestOptions,
): Promise<string | null> {
  const ledger = await connection.ledger();
  if (last.open && last.status !== 'escalated')
    throw new InputError(`A pull request has one loop at a time, and ${standingOf(last)}`);
  const result = await resultBelow(ledger, last);
  const standing = { last, result, tips: await tipsNow(connection, last, last.pullRequest, result) };
  const cause = await causeOf(standing, !isDelivered(last));
  if (cause === null) return null;

  const followUp = await planFor(connection, standing, cause, options);
  const name = await whoAmI(connection.cwd, undefined);
  await start(connection, followUp.id, async (db) => {
    if (!(await recordFollowUp(db, followUp, { name, watch: null })))
      throw new InputError(`The pull request has just gone on from ${last.id}. See \`countersign status ${last.id}\`.`);
  });
  return followUp.id;
}

/** A landing has no writer, so a loop takes its pull request over. It runs as the landed loops did, on all their tasks. */
async function takeOverLanding(
  connection: Connection,
  landing: LandingRecord,
  options: PullRequestOptions,
): Promise<string | null> {
  const ledger = await connection.ledger();
  const { id, landed, gates, head: commit, pullRequest: known } = landing;
  const loops = await Promise.all(landed.map(({ judgedBy }) => loopOf(ledger, judgedBy)));
  const [first] = loops;
  if (!first || new Set(loops.map(rubricKeyOf)).size > 1)
    throw new InputError(
      `The loops of ${id} have several rubrics or folders, and a follow-up has one. Land them again instead.`,
    );
  const last = {
    ...first,
    spec: { ...first.spec, task: loops.map(({ spec }) => spec.task).join('\n\n'), target: landing.spec.onto },
  };
  const judgedBy = gates[0] === undefined ? first : await loopOf(ledger, gates[0]);
  const result = { label: `the landing ${id}`, commit, judgedBy, isUnpushed: false };
  const standing = { last, result, tips: await tipsNow(connection, last, known, result) };
  const cause = await causeOf(standing, options.watch === true);
  if (cause === null) return null;

  const planned = await planFor(connection, standing, cause, options);
  const { given } = planned.spec.contract;
  const contract = { ...planned.spec.contract, given: given && { ...given, loop: undefined, earlier: undefined } };
  const followUp = {
    ...planned,
    id: followUpId(id, 1),
    spec: { ...planned.spec, contract, continues: undefined, issue: undefined },
  };
  await start(connection, followUp.id, (db) => recordChild(db, { id: null, taskQueue: landing.taskQueue }, followUp));
  return followUp.id;
}

async function tipsNow(
  { disk, settings }: Connection,
  last: LoopRecord,
  known: PullRequest | null,
  result: Standing['result'],
): Promise<Standing['tips']> {
  const source = sourceOf(last);
  const pr = known && (await stillOpen(source, known, settings.env));
  if (!pr) throw new InputError(`${known?.url} has been merged or closed.`);
  return tipsOf(disk, source, pr, result);
}

async function causeOf({ result, tips }: Standing, isDue: boolean): Promise<string | null> {
  const reasons = [
    (await hasHeadMoved(tips, result)) && 'its new commits',
    (await hasTargetMoved(tips)) && `what ${tips.pr.onto} has gained`,
  ];
  if (reasons.some(Boolean)) return `for ${reasons.filter(Boolean).join(' and ')}`;
  return isDue ? 'as it is' : null;
}

async function planFor(
  connection: Connection,
  standing: Standing,
  text: string,
  options: PullRequestOptions,
): ReturnType<typeof planFollowUp> {
  const { last, tips } = standing;
  await assertCanConfine(connection, [last]);
  const context = {
    db: await connection.ledger(),
    disk: connection.disk,
    repository: sourceOf(last),
    target: tips.pr.onto,
  };
  const cause = { text, mergesTarget: true, requests: [], jobs: [] };
  return planFollowUp(context, standing, cause, await followUpOptionsOf(connection, last, options));
}

/** As with `continue`, a follow-up gets this shell's variables, and keeps a login that this shell says nothing of. */
async function followUpOptionsOf(
  connection: Connection,
  { spec, standing }: LoopRecord,
  options: PullRequestOptions,
): Promise<FollowUpOptions> {
  const writer = options.writer === undefined ? undefined : agentOf(options.writer);
  const rubric = await rubricAt(await connection.ledger(), standing.version);
  const rebinding = connection.rebindingOf(
    { ...spec, pr: true, writer: writer ?? spec.writer, contract: FROM_THE_BASE },
    rubric,
  );
  if (rebinding?.changed.length) connection.progress(`warning: ${reboundWarning(rebinding)}`);
  return {
    writer,
    maxRounds: options.maxRounds,
    budgetUsd: options.budget,
    variables: rebinding?.variables ?? spec.variables,
  };
}

async function start(connection: Connection, id: string, record: (db: Db) => Promise<void>): Promise<void> {
  await connection.refreshStack();
  await (
    await connection.ledger()
  ).transaction(async (db) => {
    await record(db);
    await post(db, { kind: 'start', workflowId: id });
  });
  await warnIfNoWorker(connection);
}

/** What is not asked for stays as a watch that runs has it. */
async function startWatching(
  connection: Connection,
  last: LoopRecord,
  url: string,
  options: PullRequestOptions,
): Promise<void> {
  const ledger = await connection.ledger();
  await assertCanConfine(connection, [last]);
  if (last.pullRequest && !(await stillOpen(sourceOf(last), last.pullRequest, connection.settings.env)))
    throw new InputError(`${url} has been merged or closed.`);
  const before = (await openWatchOf(ledger, url))?.spec;
  const {
    writer = before?.writer,
    maxRounds = before?.maxRounds,
    budgetUsd,
    variables,
  } = await followUpOptionsOf(connection, last, options);
  const startedBy = (await gitConfig(connection.cwd, 'user.email')) ?? undefined;
  const spec = {
    writer,
    maxRounds,
    variables,
    startedBy,
    budgetUsd: budgetUsd ?? before?.budgetUsd ?? last.spec.budgetUsd,
  };
  await connection.refreshStack();
  await ledger.transaction((db) => startWatch(db, last, url, spec));
  await warnIfNoWorker(connection);
}
