import { InputError, messageOf } from '../../common/errors.js';
import { storedReceipt } from '../../ledger/deliveries.js';
import { warn } from '../../ledger/events.js';
import { isUnderWay, type LandingRecord } from '../../ledger/landings.js';
import type { Db, Ledger } from '../../ledger/ledger.js';
import { loopOf } from '../../ledger/loops.js';
import { commitsSeenBy, savePublished, savePullRequestOfLanding } from '../../ledger/pull-requests.js';
import { rubricAt } from '../../ledger/rubric-versions.js';
import { viewLanding } from '../../ledger/view-landing.js';
import { viewLoop } from '../../ledger/view.js';
import { openWatchOf, startWatch } from '../../ledger/watches.js';
import { visibleChecks } from '../../rubric/rubric.js';
import type { Loop } from '../../views/loop.js';
import { whyNoCommit } from '../../views/wording.js';
import { onGitHub } from '../github/pulls.js';
import { postReview } from '../github/review.js';
import type { Note } from '../receipts/notes.js';
import { HasEnded, openPullRequest } from './pull-request.js';
import { BranchHasMoved } from './push.js';
import { bodyOf, bodyOfLanding, titleOfLanding } from './report.js';
import type { Machine } from './route.js';
import type { PullRequest, RouteOptions } from './types.js';

// Gives a loop's or a landing's result to its pull request, and records that.

type Publisher = Machine & { ledger: Ledger };

export interface Published {
  pullRequest: PullRequest;
  warnings: string[];
}

/** `asks` is set where a person has asked for it just now. */
export async function publishLoop(
  publisher: Publisher,
  loop: Loop,
  options: RouteOptions & { asks: boolean },
): Promise<Published> {
  const { ledger } = publisher;
  const { id, commit, branch } = loop;
  const record = await loopOf(ledger, id);
  const { spec } = record;
  const { source, target, contract } = spec;
  if (source.kind !== 'repo') throw new InputError(`${id} works on a document, which has no branch.`);
  if (!commit) throw new InputError(`${id} has no commit for a pull request. ${whyNoCommit(loop)}`);
  const plan = {
    repository: source,
    base: source.commit,
    commit,
    seen: await commitsSeenBy(ledger, record),
    branch: branch ?? contract.given?.branch ?? `countersign/${id}`,
    target,
    body: await bodyOf(ledger, loop),
    notes: notesOn(commit, await storedReceipt(ledger, id)),
    spec,
    earlier: record.pullRequest,
  };
  const published = await openPullRequest(publisher, plan, options);
  const { url } = published.pullRequest;
  await ledger.transaction(async (db) => {
    const isFirst = !(await loopOf(db, id)).isPublished;
    await savePublished(db, id, published.pullRequest);
    if (spec.watch && isFirst && !(await openWatchOf(db, url)))
      await startWatch(db, record, url, {
        budgetUsd: spec.budgetUsd,
        variables: spec.variables,
        startedBy: spec.author.email,
      });
  });
  return published;
}

/** Tells a pull request what a loop has found on it. */
export async function postLoop({ ledger, env }: Publisher, id: string, signal: AbortSignal): Promise<void> {
  const { spec, pullRequest } = await loopOf(ledger, id);
  const on = pullRequest && onGitHub(pullRequest, env);
  const head = spec.contract.given?.head;
  if (!on || !head) throw new InputError(`${id} has judged no pull request on GitHub.`);
  // Two at once would each find no summary.
  await ledger.oneAtATime(pullRequest.url, signal, async () => {
    const [loop, record] = [await viewLoop(ledger, id, null), await loopOf(ledger, id)];
    const checks = visibleChecks(await rubricAt(ledger, record.rubricVersion));
    const commands = Object.fromEntries(checks.map(({ name, run }) => [name, run]));
    if (loop && !(await postReview(on, { loop, head, isPushed: record.isPublished, commands })))
      await warn(ledger, id, 'The pull request has got another head meanwhile, so nothing was posted.');
  });
}

/** Why a result has not reached its pull request, and what a person can do. */
export function problemOf(id: string, error: unknown): string {
  if (error instanceof BranchHasMoved)
    return `${error.message} \`countersign pr ${id} --refresh\` fits it onto the branch.`;
  if (error instanceof HasEnded) return `${error.message} \`countersign pr ${id}\` opens another pull request.`;
  return `The result has not reached its pull request. To try again, use \`countersign pr ${id}\`. ${messageOf(error)}`;
}

export async function publishLanding(
  publisher: Publisher,
  landing: LandingRecord,
  options: RouteOptions,
): Promise<Published> {
  const { ledger } = publisher;
  const { id, spec, receipt, pullRequest } = landing;
  const { commit, branch } = await viewLanding(ledger, landing);
  if (isUnderWay(landing)) throw new InputError(`${id} is still at work. Use \`countersign wait ${id}\`.`);
  if (!commit || !branch) throw new InputError(`${id} landed nothing, so it has no commit for a pull request.`);
  if (!pullRequest && options.onto === undefined) await assertIsNoSecond(ledger, landing);
  const { author, committing } = (await loopOf(ledger, spec.entries[0] ?? '')).spec;
  const plan = {
    repository: spec.repository,
    base: spec.tip,
    commit,
    seen: pullRequest ? [commit] : [],
    branch,
    target: spec.onto,
    title: titleOfLanding(landing),
    body: await bodyOfLanding(ledger, landing),
    notes: notesOn(commit, receipt),
    spec: { author, committing },
    earlier: pullRequest,
  };
  const published = await openPullRequest(publisher, plan, { ...options, asks: true });
  await savePullRequestOfLanding(ledger, id, published.pullRequest);
  return published;
}

/** To land one change on a target that has moved is not the way to bring its pull request up to date. */
async function assertIsNoSecond(db: Db, { landed, spec }: LandingRecord): Promise<void> {
  const loops = await Promise.all(landed.map(({ id }) => loopOf(db, id)));
  const known = loops[0]?.pullRequest;
  if (!known || loops.some(({ pullRequest }) => pullRequest?.url !== known.url)) return;
  throw new InputError(
    `This change has a pull request, ${known.url}. \`countersign pr ${loops[0]?.id} --refresh\` brings that up to date. For a second one, add --onto ${spec.onto}.`,
  );
}

function notesOn(commit: string, receipt: string | null): Note[] {
  return receipt === null ? [] : [{ object: commit, line: receipt }];
}
