import { isAtRest, isDelivered } from '../../../workflows/loop/status.js';
import { actsOfLoop } from '../../ledger/acts.js';
import { draftsOf, patchOf } from '../../ledger/drafts.js';
import type { Db } from '../../ledger/ledger.js';
import { loopOf, type LoopRecord } from '../../ledger/loops.js';
import { lastResultOf, latestOnPullRequest } from '../../ledger/pull-requests.js';
import { chainOf } from '../../ledger/relatives.js';
import { rubricAt } from '../../ledger/rubric-versions.js';
import { viewLoop } from '../../ledger/view.js';
import { noteAnswered, type Unanswered, unansweredItems, updateWatch, type Watch } from '../../ledger/watches.js';
import { needsSignature } from '../../rubric/acts/owners.js';
import type { Loop } from '../../views/loop.js';
import { answerOf, refusalOf, roundInQuestion, watchSummary } from '../../views/pull-request.js';
import { Voice } from '../github/comments.js';
import type { OnGitHub } from '../github/pulls.js';
import { actIdOf } from './comment-acts.js';

// What a watch says: an answer in each thread whose follow-up has been pushed, and its summary.

const NO_SUCH_ACT = 'the acts are ship HASH, allow HASH, revise TEXT, dismiss FINDING WHY and retry.';
const GIVEN_UP = 'Nothing was pushed for this, since its follow-up was cancelled.';

interface Answer {
  items: Unanswered[];
  /** Null where nothing has to be said. */
  text: string | null;
}

/** It asks GitHub nothing where it has nothing new to say. */
export async function answer(db: Db, watch: Watch, on: OnGitHub): Promise<void> {
  const last = await latestOnPullRequest(db, await loopOf(db, watch.loopId));
  const unanswered = await unansweredItems(db, watch.url);
  const answers = [...(await toActs(db, unanswered)), ...(await toRequests(db, last, unanswered))];
  const summary = await summaryOf(db, watch, last);
  if (answers.length === 0 && summary === watch.summary) return;

  const voice = await Voice.of(on);
  await voice.summarize('watch', summary);
  await updateWatch(db, watch.id, { summary });
  for (const { items, text } of answers) {
    const [first] = items;
    if (first && text !== null) await voice.answer(`answer ${first.key}`, first.answerTo, addressed(items, text));
    await noteAnswered(
      db,
      watch.url,
      items.map(({ key }) => key),
    );
  }
}

/** The page itself has no threads, so an answer there links to what it answers. */
function addressed(items: Unanswered[], text: string): string {
  const links = items
    .filter(({ answerTo }) => answerTo.thread === null)
    .map(({ answerTo }) => `[${answerTo.login}](${answerTo.url})`);
  return links.length > 0 ? `To ${links.join(', ')}:\n\n${text}` : text;
}

/** An act that counts shows in the summary. */
async function toActs(db: Db, items: Unanswered[]): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const item of items.filter(({ isCommand }) => isCommand)) {
    const act = (await actsOfLoop(db, item.loopId)).find(({ id }) => id === actIdOf(item.key));
    if (act?.accepted !== null)
      answers.push({ items: [item], text: act?.accepted ? null : refusalOf(act?.reason ?? NO_SUCH_ACT) });
  }
  return answers;
}

/** A request is answered once the pull request has its follow-up's result, or that of one which has taken it over. */
async function toRequests(db: Db, last: LoopRecord, items: Unanswered[]): Promise<Answer[]> {
  const requests = items.filter(({ isCommand }) => !isCommand);
  if (requests.length === 0) return [];
  const standing = await chainOf(db, last.id);
  const givenUp = requests.filter(({ loopId }) => !standing.includes(loopId));
  const answers: Answer[] = byThread(givenUp).map((thread) => ({ items: thread, text: GIVEN_UP }));

  const result = await lastResultOf(db, last);
  const loop = result?.isPublished ? await viewLoop(db, result.id, null) : null;
  if (!loop) return answers;
  const chain = await chainOf(db, loop.id);
  for (const thread of byThread(requests.filter(({ loopId }) => chain.includes(loopId)))) {
    const { given } = (await loopOf(db, thread[0]?.loopId ?? '')).spec.contract;
    answers.push({ items: thread, text: answerOf(loop, loop.commit !== given?.onTopOf) });
  }
  return answers;
}

function byThread(items: Unanswered[]): Unanswered[][] {
  const threads = new Map<number | null, Unanswered[]>();
  for (const item of items) threads.set(item.answerTo.thread, [...(threads.get(item.answerTo.thread) ?? []), item]);
  return [...threads.values()];
}

async function summaryOf(db: Db, watch: Watch, last: LoopRecord): Promise<string> {
  const loop = await viewLoop(db, last.id, null);
  if (!loop?.watch) throw new Error(`The ledger has no watch of ${last.id}.`);
  const { owners } = await rubricAt(db, last.standing.version);
  const patch = isAtRest(loop) && !isDelivered(loop) ? await patchToShip(db, loop) : '';
  return watchSummary({
    loop,
    watch: loop.watch,
    hold: watch.hold,
    patch,
    isPushed: last.isPublished || last.commit === loop.head,
    commentsCanAct: !needsSignature(owners, 'ship'),
  });
}

async function patchToShip(db: Db, loop: Loop): Promise<string> {
  const { id } = loop;
  const draft = (await draftsOf(db, id)).findLast(({ round }) => round === roundInQuestion(loop)?.n);
  return draft ? (await patchOf(db, id, draft)).toString() : '';
}
