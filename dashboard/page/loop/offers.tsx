import { some } from '../../../lib/common/text.js';
import {
  asksQuestion,
  canContinue,
  canResume,
  canRetryGate,
  canSendBack,
  type Round,
} from '../../../lib/views/loop.js';
import { type Offer, OPTIONAL_NOTE, requiredNote } from '../acts/offer.js';
import { Hash } from '../parts/text.js';
import { answer, goOn, resume, reviseOn, sendBack, steer } from './note-offers.js';
import { canShip, ship } from './ship.js';
import type { LoopView } from './view.js';

/** The acts that make sense now. The worker has the last word on each. */
export function offersOn(view: LoopView): Offer[] {
  const { loop, round } = view;
  if (loop.continuedBy) return [];
  if (!loop.open) return canContinue(loop) && !view.pruned && !view.isGate ? [goOn(view)] : [];
  if (loop.reason === 'broken') return [cancel(view)];

  const offers = [cancel(view), ...retries(view)];
  const write = loop.request ? loop.rounds.at(-1) : undefined;
  if (write) offers.push(...(asksQuestion(loop) ? [answer(view, write)] : allowOrRefuse(view, write)));
  if (canResume(loop)) offers.push(resume(view));
  if (round && canSendBack(loop) && round.n === loop.round) offers.push(sendBack(view, round));
  if (loop.status === 'running' && loop.hasWriter) offers.push(steer(view));
  if (canContinue(loop) && !view.isGate) offers.push(goOn(view));
  if (round && canShip(loop, round)) offers.push(ship(view, round));
  return offers;
}

function cancel({ path, plan, loop }: LoopView): Offer {
  const step = plan.find((one) => one.loop.id === loop.id);
  const later = plan.filter(({ after }) => step && after.includes(step.id)).map(({ id }) => id);
  return {
    label: 'Cancel loop',
    confirm: 'Cancel the loop',
    style: 'danger',
    path: `${path}/cancel`,
    explanation: (
      <p>
        Ends this loop for good, and delivers nothing. Its drafts and verdicts stay in the ledger.
        {later.length > 0 && ` The steps after it are left waiting: ${some(later)}.`}
      </p>
    ),
  };
}

function retries({ path, loop, unable }: LoopView): Offer[] {
  const retry = (what: string): Offer => ({
    label: 'Retry',
    confirm: 'Retry now',
    style: 'primary',
    path: `${path}/retry`,
    conditions: { does: 'retried' },
    meaning: what,
    explanation: <p>{what} No round is used.</p>,
  });
  const last = `the draft of round ${loop.rounds.length}`;
  // Anyone may end a wait for an error or a limit, since that moves no bar.
  if (loop.reason === 'error' || loop.reason === 'limit') return [retry('Tries the step again, now.')];
  if (loop.reason === 'evidence') return [{ ...retry(`Has every judge look at ${last} again.`), unable: unable.retry }];
  if (!canRetryGate(loop)) return [];
  const again = retry(`Runs the checks on ${last} again, and the report says so.`);
  return [
    { ...again, label: 'Retry the gate', style: undefined, conditions: { does: 'gate-retried' }, unable: unable.retry },
  ];
}

function allowOrRefuse(view: LoopView, { draft }: Round): Offer[] {
  const { path, loop, unable } = view;
  const paths = some(loop.request?.paths ?? [], 10);
  const refuse: Offer = {
    ...reviseOn(view, draft, 'refused'),
    label: 'Refuse',
    confirm: 'Refuse and send back',
    meaning: loop.request,
    fields: [requiredNote()],
    explanation: <p>Takes the changes to {paths} out, and gives the writer your note. No round is used.</p>,
  };
  const allow: Offer = {
    label: 'Allow',
    confirm: 'Allow these changes',
    style: 'primary',
    path: `${path}/allow`,
    target: { draft },
    meaning: loop.request,
    unable: unable.ship,
    fields: [OPTIONAL_NOTE],
    explanation: (
      <p>
        Lets the changes to {paths} be run: by the checks, and by the set-up, which has the network and your registry
        tokens. The draft <Hash of={draft} /> is then judged whole, and may be approved with no further question.
      </p>
    ),
  };
  return loop.hasWriter ? [refuse, allow] : [allow];
}
