import { InputError, ServiceError } from '../lib/common/errors.js';
import { findLanding, type LandingRecord } from '../lib/ledger/landings.js';
import type { Db } from '../lib/ledger/ledger.js';
import { findLoop, loopOf, type LoopRecord } from '../lib/ledger/loops.js';
import { latestOnPullRequest, successorOnPullRequest } from '../lib/ledger/pull-requests.js';
import { recordPrProblem } from '../lib/ledger/status.js';
import { openWatchOf, startWatch } from '../lib/ledger/watches.js';
import { followUpId } from '../lib/shipping/follow-ups/follow-up.js';
import { sourceOf } from '../lib/shipping/follow-ups/tips.js';
import { postLoop, problemOf, type Published, publishLanding, publishLoop } from '../lib/shipping/forges/publish.js';
import { stillOpen } from '../lib/shipping/forges/pull-request.js';
import { BranchHasMoved } from '../lib/shipping/forges/push.js';
import { assertCanWatch, remoteAndForgeOf } from '../lib/shipping/forges/route.js';
import type { PullRequest, PullRequestOptions } from '../lib/shipping/forges/types.js';
import { onGitHub } from '../lib/shipping/github/pulls.js';
import { parsePullRequestOptions } from '../lib/spec/options.js';
import { gitConfig, type Repository } from '../lib/workspace/git/repository.js';
import { isDelivered } from '../workflows/loop/status.js';
import type { PullRequestResult } from './api.js';
import type { Connection } from './connection.js';
import { assertGitCanMerge } from './land.js';
import { readLoop, recordOf, waitFor } from './loops.js';
import { followUpOptionsOf, refreshLoop, takeOverLanding } from './refresh.js';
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
  // A landing's pull request is a loop's from its first follow-up on.
  const named = landing ? await findLoop(ledger, followUpId(id, 1)) : null;
  const { url, loopId, isNew } = await (landing && !named
    ? forLanding(connection, landing, options)
    : forLoop(connection, await toGoOnFrom(ledger, named ?? (await recordOf(connection, id))), options));
  if (watch && loopId) await startWatching(connection, await loopOf(ledger, loopId), url, options);
  if (!refresh) return { url };
  return { url, loop: isNew && loopId ? await (options.detach ? readLoop : waitFor)(connection, loopId) : null };
}

/** To name a loop whose result was withheld is to ask for that result. */
async function toGoOnFrom(db: Db, named: LoopRecord): Promise<LoopRecord> {
  const latest = await latestOnPullRequest(db, named);
  if (!named.isWithheld || (await successorOnPullRequest(db, named)).id !== named.id) return latest;
  if (latest.id !== named.id)
    throw new InputError(
      `The pull request has gone on as ${latest.id}, without ${named.id}. To add its work, use \`countersign continue ${named.id} --pr --note TEXT\`.`,
    );
  return named;
}

/** A pull request, and its latest loop. `isNew` says whether that has just been started. */
interface Opened {
  url: string;
  loopId: string | null;
  isNew: boolean;
}

async function forLoop(connection: Connection, last: LoopRecord, options: PullRequestOptions): Promise<Opened> {
  if (options.watch) await assertIsOnGitHub(connection, last.pullRequest, sourceOf(last), options);
  const { url } = await bringUpToDate(connection, last, options);
  const followUp = options.refresh ? await refreshLoop(connection, await recordOf(connection, last.id), options) : null;
  return { url, loopId: followUp ?? last.id, isNew: followUp !== null };
}

async function forLanding(
  connection: Connection,
  landing: LandingRecord,
  options: PullRequestOptions,
): Promise<Opened> {
  if (options.watch) await assertIsOnGitHub(connection, landing.pullRequest, landing.spec.repository, options);
  const followsUp = options.refresh || options.watch;
  const publisher = { disk: connection.disk, env: connection.settings.env, ledger: await connection.ledger() };
  const pr = (followsUp && landing.pullRequest) || shown(connection, await publishLanding(publisher, landing, options));
  const loopId = followsUp ? await takeOverLanding(connection, { ...landing, pullRequest: pr }, options) : null;
  return { url: pr.url, loopId, isNew: loopId !== null };
}

async function assertIsOnGitHub(
  { settings: { env } }: Connection,
  known: PullRequest | null,
  repository: Repository,
  options: PullRequestOptions,
): Promise<void> {
  assertCanWatch(
    known ? onGitHub(known, env) !== null : (await remoteAndForgeOf(repository, options, env)).forge === 'github',
  );
}

function shown({ progress }: Connection, { pullRequest: pr, warnings }: Published): PullRequest {
  for (const warning of warnings) progress(`warning: ${warning}`);
  return pr;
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
    if (!(error instanceof BranchHasMoved && (await openWatchOf(ledger, known?.url))))
      await ledger.transaction((db) => recordPrProblem(db, id, problem));
    throw new ServiceError(problem);
  }
}

const POST_MS = 10 * 60_000;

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
