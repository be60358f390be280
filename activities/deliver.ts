import { StepError } from '../lib/common/errors.js';
import { openBase } from '../lib/git/base.js';
import { deliverBranch } from '../lib/git/deliver.js';
import { assertReachable } from '../lib/git/store.js';
import { writeTree } from '../lib/git/tree.js';
import { revisionsOf, shipOf } from '../lib/ledger/acts.js';
import { beginDelivery, type Delivery, findDelivery } from '../lib/ledger/deliveries.js';
import { type Draft, draftOf, withContent } from '../lib/ledger/drafts.js';
import { holdsLease, Superseded } from '../lib/ledger/lease.js';
import type { Db } from '../lib/ledger/ledger.js';
import { lockLoop, setStatus } from '../lib/ledger/status.js';
import { verdictsOf } from '../lib/ledger/verdicts.js';
import { branchOf } from '../lib/loop/names.js';
import type { Transition } from '../lib/loop/state.js';
import { passes, summarize } from '../lib/loop/summary.js';
import { observe } from '../lib/rubric/observe.js';
import { readAgain } from '../lib/rubric/reading.js';
import { commitMessage } from '../lib/views/commit.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import { currentLoop, type Services } from './services.js';

type Status = 'approved' | 'overridden';

/** Hands over exactly the draft that was judged, and ends the loop. */
export async function deliver(services: Services, input: StepInput & { status: Status }): Promise<Transition> {
  const { ledger, disk } = services;
  const { round, status } = input;
  const ended: Transition = { kind: 'ended', outcome: { status, round } };
  // An earlier attempt finished, and died before it could say so.
  if ((await currentLoop(ledger)).status === status) return ended;

  return attempt(services, 'deliver', input, async (current) => {
    const { id, spec } = current.loop;
    const draft = await draftOf(ledger, id, round, input.version);
    const delivery =
      (await findDelivery(ledger, current.about(draft.draft), status)) ?? (await begin(current, draft, status));
    if (!delivery) return { kind: 'rubric', standing: (await currentLoop(ledger)).standing };

    let commit: string | null = null;
    if (spec.source.kind === 'repo') {
      const base = await openBase(disk, spec, current.rubric);
      const { tree } = await writeTree(disk, base, await withContent(ledger, id, draft.changes));
      if (tree !== draft.draft) throw new Error('The stored changes do not give the draft that was judged.');
      const made = { tree, message: delivery.message, author: spec.author, atMs: delivery.at.getTime() };
      commit = await deliverBranch(base, spec.source, branchOf(id), made);
    }
    const result = { resultRound: round, commit, branch: commit && branchOf(id) };
    await ledger.transaction((db) => setStatus(db, id, { status, reason: null, open: false, detail: null, ...result }));
    return ended;
  });
}

/** The point of no return. Null where the rubric has moved since the draft passed. */
async function begin(current: Attempt, draft: Draft, status: Status): Promise<Delivery | null> {
  const { ledger } = current.services;
  const { id, spec } = current.loop;
  if (spec.source.kind === 'repo') assertReachable(spec.source);
  const reading = status === 'approved' ? await readAgain(spec.rubricFile) : null;

  return ledger.transaction(async (db) => {
    await lockLoop(db, id, 'NO KEY UPDATE');
    if (!(await holdsLease(db, current.lease))) throw new Superseded();
    if (reading) await observe(db, reading);
    const { standing } = await currentLoop(db);
    if (status === 'approved' && (standing.pending || standing.version !== draft.version)) return null;
    await beginDelivery(db, current.about(draft.draft), status, await justify(db, current, draft, status));
    return findDelivery(db, current.about(draft.draft), status);
  });
}

/**
 * Works the approval out again from the ledger, and gives the commit's message. Whoever reaches Temporal's port can
 * forge an activity's result, so the workflow's word is not enough.
 */
async function justify(db: Db, { loop, rubric }: Attempt, draft: Draft, status: Status): Promise<string> {
  const verdicts = await verdictsOf(db, { loopId: loop.id, ...draft });
  const summary = summarize(draft.draft, rubric, verdicts);
  const ship = await shipOf(db, loop.id, draft.draft);
  const needsShip = status === 'overridden' || loop.spec.shipIt === 'required' || summary.needsPerson;
  if (
    draft.changes.length === 0 ||
    !verdicts.gate ||
    (status === 'approved' && !passes(summary)) ||
    (needsShip && !ship)
  ) {
    throw new StepError(
      { kind: 'person' },
      "The ledger's verdicts and acts do not allow this delivery. Nothing was delivered.",
    );
  }
  return commitMessage({
    loopId: loop.id,
    task: loop.spec.task,
    status,
    ship,
    revisions: await revisionsOf(db, loop.id),
    draft: { ...draft, rubric, verdicts },
  });
}
