import { StepError, Superseded } from '../lib/common/errors.js';
import { waitingFor } from '../lib/common/waits.js';
import { deliverBranch } from '../lib/git/deliver.js';
import { assertReachable } from '../lib/git/store.js';
import { hasLapsedShip, lapseShipsUnlessOf, shipOf } from '../lib/ledger/acts.js';
import { beginDelivery, type Delivery, findDelivery, storyOfDelivery } from '../lib/ledger/deliveries.js';
import { type Draft, draftOf } from '../lib/ledger/drafts.js';
import { holdsLease } from '../lib/ledger/lease.js';
import type { Db } from '../lib/ledger/ledger.js';
import { lockLoop, type LoopRecord, rubricMoveOf } from '../lib/ledger/loops.js';
import { notesAgainst } from '../lib/ledger/notes.js';
import { recordStatus, type StatusFacts } from '../lib/ledger/status.js';
import { verdictsOf } from '../lib/ledger/verdicts.js';
import { wouldBeOverridden } from '../lib/loop/actions.js';
import { settledAt, type Transition } from '../lib/loop/state.js';
import { observe } from '../lib/rubric/observe.js';
import { readAgain } from '../lib/rubric/reading.js';
import { branchOf } from '../lib/types/contract.js';
import type { Rubric } from '../lib/types/rubric.js';
import { summarize } from '../lib/verdicts/summarize.js';
import { commitMessage } from '../lib/views/commit.js';
import { isApprovable } from '../lib/views/rounds.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import { stepKey } from './failure.js';
import { issueReceipt } from './issue-receipt.js';
import { openPullRequestFor } from './offer.js';
import { currentLoop, type Services } from './services.js';
import { treeToStore } from './tree-to-store.js';

/** Hands over exactly the draft that was judged, and ends the loop. */
export async function deliver(services: Services, input: StepInput & Pick<Delivery, 'status'>): Promise<Transition> {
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
    const delivery = (await findDelivery(ledger, id, stepKey())) ?? (await begin(current, draft, input));
    if ('kind' in delivery) return delivery;

    const published = await publish(current, draft, delivery);
    const outcome = { status: delivery.status, round, ...published };
    const facts = { resultRound: round, ...published };
    if (current.loop.spec.pr)
      await waitingFor(current.waits, 'git', () =>
        openPullRequestFor(services, id, { ...facts, status: outcome.status }),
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
    const made = { tree, parent, message: delivery.message, author, atMs: delivery.at.getTime() };
    const reviewed = given?.isCommitted && draft.dropped.length === 0 ? given.onTopOf : null;
    const commit =
      branch === null ? reviewed : await deliverBranch({ disk: services.disk, store, source }, branch, made);
    await issueReceipt(services, loop, { round: draft.round, outcome: delivery.status, tree, commit });
    return { branch, commit };
  });
}

/** The point of no return. It is not passed where the loop was cancelled, or an approval's rubric has moved. */
async function begin(current: Attempt, draft: Draft, asked: Pick<Delivery, 'status'>): Promise<Delivery | Transition> {
  const { ledger } = current.services;
  const { id, spec } = current.loop;
  if (spec.source.kind === 'repo') assertReachable(spec.source);
  const reading = await readAgain(spec.rubricFile);

  return ledger.transaction(async (db) => {
    await lockLoop(db, id, 'exclusive');
    if (!(await holdsLease(db, current.lease))) throw new Superseded();
    if (reading) await observe(db, reading);
    const loop = await currentLoop(db);
    if (loop.cancelRequested) return { kind: 'ended', outcome: { status: 'cancelled' } };
    const rubricMove = asked.status === 'approved' && rubricMoveOf(loop, settledAt(draft.version));
    if (rubricMove) return rubricMove;
    const justified = await justify(db, loop, current.rubric, draft);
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
async function justify(db: Db, loop: LoopRecord, rubric: Rubric, draft: Draft): Promise<Omit<Delivery, 'at'> | null> {
  const verdicts = await verdictsOf(db, { loopId: loop.id, ...draft });
  const sentBack = (await notesAgainst(db, loop.id))(draft);
  const judged = { ...draft, rubric, verdicts, sentBack };
  const status = isApprovable(judged, loop.standing) && !verdicts.gate?.isOutdated ? 'approved' : 'overridden';
  await lapseShipsUnlessOf(db, loop.id, status === 'approved' ? draft.draft : null, wouldBeOverridden(loop.id));

  const ship = await shipOf(db, loop.id, draft.draft);
  const { needsPerson } = summarize(draft.draft, rubric, verdicts, draft.dropped);
  const lacksShip = !ship && (status === 'overridden' || loop.spec.shipIt === 'required' || needsPerson);
  if (lacksShip && (await hasLapsedShip(db, loop.id))) return null;
  if (draft.changes.length === 0 || !verdicts.gate || lacksShip) {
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
