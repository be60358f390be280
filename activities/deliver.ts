import { activityInfo } from '@temporalio/activity';
import { InputError, messageOf, StepError, Superseded } from '../lib/common/errors.js';
import { unwatched, waitingFor, type Waits } from '../lib/common/waits.js';
import { summarize } from '../lib/judging/verdicts/summarize.js';
import {
  beginDelivery,
  receiptOfRound,
  resumeDelivery,
  saveReceipt,
  storyOfDelivery,
  type Delivery,
} from '../lib/ledger/deliveries.js';
import { type Draft, draftOf, draftsOf, findWrite, withContent } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { holdsLease } from '../lib/ledger/lease.js';
import type { Db } from '../lib/ledger/ledger.js';
import { lockLoop, loopOf, type LoopRecord, rubricMoveOf } from '../lib/ledger/loops.js';
import { notesAgainst } from '../lib/ledger/notes.js';
import { chainOf } from '../lib/ledger/relatives.js';
import { rubricOfLoop } from '../lib/ledger/rubric-versions.js';
import { hasLapsedShip, lapseShipsUnlessOf, shipOf } from '../lib/ledger/ships.js';
import { stoppedAt } from '../lib/ledger/state.js';
import { recordPrProblem, recordStatus, type StatusFacts } from '../lib/ledger/status.js';
import { verdictsOf } from '../lib/ledger/verdicts.js';
import { viewLoop } from '../lib/ledger/view.js';
import { openWatchOf } from '../lib/ledger/watches.js';
import { readAgain } from '../lib/rubric/load.js';
import { observe } from '../lib/rubric/observe.js';
import type { Rubric } from '../lib/rubric/rubric.js';
import { problemOf, publishLoop } from '../lib/shipping/forges/publish.js';
import { HasEnded } from '../lib/shipping/forges/pull-request.js';
import { BranchHasMoved } from '../lib/shipping/forges/push.js';
import { RateLimited } from '../lib/shipping/github/api.js';
import { receiptKey, seal } from '../lib/shipping/receipts/envelope.js';
import { addNotes } from '../lib/shipping/receipts/notes.js';
import { treesBetween } from '../lib/shipping/receipts/verify.js';
import { branchOf, replacedBy } from '../lib/spec/contract.js';
import { commitMessage } from '../lib/views/commit.js';
import type { Loop } from '../lib/views/loop.js';
import { type LoopReceipt, statementOf } from '../lib/views/receipt.js';
import { isApprovable } from '../lib/views/rounds.js';
import { openBase } from '../lib/workspace/drafts/open-base.js';
import { historyOf } from '../lib/workspace/git/compare.js';
import { storedTree } from '../lib/workspace/git/convert-draft.js';
import { deliverBranch } from '../lib/workspace/git/deliver.js';
import { committerOf, type Person, settingsOf } from '../lib/workspace/git/sign.js';
import { assertReachable, type Store } from '../lib/workspace/git/store.js';
import { treeOf } from '../lib/workspace/git/tree.js';
import { wouldBeOverridden } from '../workflows/loop/actions.js';
import { settledAt, type Transition } from '../workflows/loop/state.js';
import { attempt, type Attempt, type StepInput, stepKey } from './attempt.js';
import { currentLoop, type Services } from './services.js';

/** What the workflow believes. The ledger decides. */
interface Asked extends Pick<Delivery, 'status'> {
  isShipped: boolean;
}

/** Hands over exactly the draft that was judged, and ends the loop. */
export async function deliver(services: Services, input: StepInput & Asked): Promise<Transition> {
  const { ledger } = services;
  const { round } = input;
  // An earlier attempt finished, and died before it could say so.
  const { status, branch, commit } = await currentLoop(ledger);
  if (status === 'approved' || status === 'overridden')
    return { kind: 'ended', outcome: { status, round, branch, commit } };

  return attempt(services, 'deliver', input, async (current) => {
    const { id } = current.loop;
    const draft = await draftOf(ledger, id, round, input.version);
    // After a failed step the draft may have been sent back, or the rubric edited. So each step is justified afresh.
    const delivery =
      (await resumeDelivery(ledger, current.about(draft.draft), stepKey())) ?? (await begin(current, draft, input));
    if ('kind' in delivery) return delivery;

    const published = await publish(current, draft, delivery);
    const outcome = { status: delivery.status, round, ...published };
    const facts = { resultRound: round, ...published };
    if (current.loop.spec.pr)
      await waitingFor(current.waits, 'git', () =>
        pushToPullRequest(current.services, id, { ...facts, status: outcome.status }),
      );
    await ledger.transaction((db) => recordStatus(db, id, { kind: 'end', outcome }, facts));
    return { kind: 'ended', outcome };
  });
}

async function publish(
  current: Attempt,
  draft: Draft,
  delivery: Delivery,
): Promise<Pick<StatusFacts, 'branch' | 'commit'>> {
  const { loop, waits, services } = current;
  const { source, contract, author } = loop.spec;
  const { given } = contract;
  if (source.kind !== 'repo' || contract.delivery.kind === 'landing') return {};
  const branch = branchOf(loop.id, loop.spec);
  const { tree, store } = await treeToStore(services, loop, draft, waits);
  return waitingFor(waits, 'git', async () => {
    const parent = given?.onTopOf ?? source.commit;
    const committer = await committerOf(settingsOf(source), loop.spec);
    const people = { author: replacedBy(contract)?.author ?? author, committer };
    const merged = given?.merges?.commit;
    const made = { tree, parent, merged, message: delivery.message, ...people, atMs: delivery.at.getTime() };
    const reviewed = given?.isCommitted && draft.dropped.length === 0 ? given.onTopOf : null;
    const commit =
      branch === null ? reviewed : await deliverBranch({ disk: services.disk, store, source }, branch, made);
    await issueReceipt(services, loop, { round: draft.round, outcome: delivery.status, tree, commit, committer });
    return { branch, commit };
  });
}

/** The point of no return. It is not passed where the loop was cancelled, or an approval's rubric has moved. */
async function begin(current: Attempt, draft: Draft, asked: Asked): Promise<Delivery | Transition> {
  const { ledger } = current.services;
  const { id, spec } = current.loop;
  if (spec.source.kind === 'repo') assertReachable(spec.source);
  const reading = await readAgain(spec.rubricFile);

  return ledger.transaction(async (db) => {
    // First, since a path that is new to the ledger takes the registry's lock, which comes before any rubric's.
    if (reading) await observe(db, reading);
    await lockLoop(db, id, 'exclusive');
    if (!(await holdsLease(db, current.lease))) throw new Superseded();
    const loop = await currentLoop(db);
    if (loop.cancelRequested) return { kind: 'ended', outcome: { status: 'cancelled' } };
    const rubricMove = asked.status === 'approved' && rubricMoveOf(loop, settledAt(draft.version));
    if (rubricMove) return rubricMove;
    const justified = await justify(db, loop, current.rubric, draft, asked);
    return justified
      ? beginDelivery(db, current.about(draft.draft), { ...justified, step: stepKey() })
      : { kind: 'ship-lapsed' };
  });
}

/**
 * Works out from the ledger how the loop ends, and the commit's message. The workflow's word is not enough: a judge
 * may have finished just as the ship came, and whoever reaches Temporal's port can forge an activity's result.
 * Null where the ship that it needs has lapsed.
 */
async function justify(
  db: Db,
  loop: LoopRecord,
  rubric: Rubric,
  draft: Draft,
  { isShipped }: Asked,
): Promise<Omit<Delivery, 'at'> | null> {
  const verdicts = await verdictsOf(db, { loopId: loop.id, ...draft });
  const sentBack = (await notesAgainst(db, loop.id))(draft);
  const write = await findWrite(db, loop.id, draft.round);
  const judged = { ...draft, rubric, verdicts, sentBack, stoppedAt: stoppedAt(loop, draft.round, write) };
  const status = isApprovable(judged, loop.standing) && !verdicts.gate?.isOutdated ? 'approved' : 'overridden';
  await lapseShipsUnlessOf(db, loop.id, status === 'approved' ? draft.draft : null, wouldBeOverridden(loop.id));

  const ship = await shipOf(db, loop.id, draft.draft);
  const { needsPerson, isGuarded } = summarize(draft.draft, rubric, verdicts, draft.dropped);
  const lacksShip = !ship && (status === 'overridden' || loop.spec.shipIt === 'required' || needsPerson);
  if (lacksShip && isShipped && (await hasLapsedShip(db, loop.id))) return null;
  if (draft.changes.length === 0 || !verdicts.gate || lacksShip || isGuarded) {
    throw new StepError(
      { kind: 'person' },
      "The ledger's verdicts and acts do not allow this delivery. Nothing was delivered.",
    );
  }
  return {
    status,
    message: commitMessage({ ...(await storyOfDelivery(db, loop, draft, ship)), status, draft: judged }),
  };
}

/** The tree that a commit of a judged draft has, and the store that holds it. */
async function treeToStore(
  { ledger, disk }: Services,
  loop: LoopRecord,
  draft: Draft,
  waits: Waits,
): Promise<{ tree: string; store: Store }> {
  const base = await openBase(disk, loop.spec, await rubricOfLoop(ledger, loop, draft.version), waits);
  const changes = await withContent(ledger, loop.id, draft.changes);
  const judged = await treeOf(disk, base, changes);
  if (judged !== draft.draft) throw new Error('The stored changes do not give the draft that was judged.');
  const job = {
    disk,
    base,
    source: loop.spec.source,
    committed: loop.spec.contract.given?.committed,
    signal: waits.signal,
  };
  const converted = await waitingFor(waits, 'git', () => storedTree(job, changes));
  return { tree: converted ?? judged, store: base.store };
}

const GIT_MS = 120_000;

export interface Result {
  round: number;
  outcome: LoopReceipt['outcome'];
  /** As git stores it. */
  tree: string;
  /** Null where no commit is known to have that tree. */
  commit: string | null;
  committer: Person;
}

/** Signs what became of a draft, and leaves that in the repository. The work stands without it, so it only warns. */
async function issueReceipt({ ledger, disk, env }: Services, loop: LoopRecord, result: Result): Promise<void> {
  const { source } = loop.spec;
  if (source.kind !== 'repo') return;
  const { round, outcome, tree, commit, committer } = result;
  const receipt = await receiptOfRound(ledger, loop, round, outcome);
  try {
    const { onTopOf, merges } = loop.spec.contract.given ?? {};
    const below = merges ? commit : onTopOf;
    const between = below
      ? await treesBetween(await historyOf(disk, source, [below]), { base: source.commit, commit: below, tree })
      : undefined;
    const earlier = await Promise.all((await chainOf(ledger, loop.id)).slice(0, -1).map((id) => loopOf(ledger, id)));
    const follows = earlier.flatMap((one) => (one.status === 'approved' && one.branch ? (one.commit ?? []) : []));
    const statement = statementOf(tree, { ...receipt, between, ...(follows.length > 0 && { follows }) });
    const line = await saveReceipt(ledger, 'loops', loop.id, await seal(statement, await receiptKey(disk.home, env)));
    await addNotes(disk, source, [{ object: commit ?? tree, line }], committer);
  } catch (error) {
    await warn(ledger, loop.id, noReceipt(error));
  }
}

/** A review that has found fault delivers nothing, and gets a receipt that says so. */
export async function issueRefusal(services: Services, loop: LoopRecord, round: number): Promise<void> {
  const { source, contract } = loop.spec;
  const { given, delivery } = contract;
  const draft = (await draftsOf(services.ledger, loop.id)).find((one) => one.round === round);
  if (delivery.kind !== 'receipt' || source.kind !== 'repo' || !draft) return;
  try {
    const { tree } = await treeToStore(services, loop, draft, unwatched(AbortSignal.timeout(GIT_MS)));
    const commit = given?.isCommitted ? given.onTopOf : null;
    const committer = await committerOf(settingsOf(source), loop.spec);
    await issueReceipt(services, loop, { round, outcome: 'escalated', tree, commit, committer });
  } catch (error) {
    await warn(services.ledger, loop.id, noReceipt(error));
  }
}

function noReceipt(error: unknown): string {
  return `The repository has no receipt of this loop. ${messageOf(error)}`;
}

type Ending = Partial<Pick<Loop, 'status' | 'resultRound' | 'branch' | 'commit'>>;

/** The network may fail for a moment. Fewer than a step has, so that the loop never waits with its work undelivered. */
const PUSH_ATTEMPTS = 3;

/** Gives a pull request the result of a loop that is about to end so. If that fails, the loop ends and needs a person. */
async function pushToPullRequest(services: Services, loopId: string, ending: Ending): Promise<void> {
  const { ledger } = services;
  const loop = await viewLoop(ledger, loopId, null);
  if (!loop) return;
  try {
    const { status = loop.status, commit = null } = ending;
    const chain = loop.chain.map((link) => (link.id === loopId ? { ...link, status, reason: null, commit } : link));
    const { warnings } = await publishLoop(services, { ...loop, ...ending, chain }, { asks: false });
    for (const warning of warnings) await warn(ledger, loopId, warning);
  } catch (error) {
    const isForWatch = [BranchHasMoved, HasEnded, RateLimited].some((kind) => error instanceof kind);
    if (!isForWatch && !(error instanceof InputError) && activityInfo().attempt < PUSH_ATTEMPTS)
      throw new StepError({ kind: 'retry' }, 'The result could not be given to its pull request.', messageOf(error));
    // A watch takes new commits in, and waits a limit out, by itself.
    if (isForWatch && (await openWatchOf(ledger, loop.pr ?? undefined))) return;
    await ledger.transaction((db) => recordPrProblem(db, loopId, problemOf(loopId, error)));
  }
}
