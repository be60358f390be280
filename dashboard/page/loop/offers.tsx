import { some } from '../../../lib/common/text.js';
import type { ActionName, ActName } from '../../../lib/loop/actions.js';
import { can, type Round } from '../../../lib/views/loop.js';
import { type Offer, OPTIONAL_NOTE, requiredNote } from '../acts/offer.js';
import { Hash } from '../parts/text.js';
import { answer, goOn, resume, reviseOn, sendBack, steer } from './note-offers.js';
import { ship } from './ship.js';
import type { LoopView } from './view.js';

/** The loop's actions, as buttons. The worker has the last word on each. */
export function offersOn(view: LoopView): Offer[] {
  const { loop, round } = view;
  const latest = loop.rounds.at(-1);
  const last = `the draft of round ${loop.rounds.length}`;
  const offers: Record<ActionName, () => Offer | false | undefined> = {
    cancel: () => cancel(view),
    // Anyone may end a wait for an error or a limit, since that moves no bar.
    'retry-step': () => ({ ...retry(view, 'retry-step', 'Tries the step again, now.'), unable: undefined }),
    'retry-judges': () => retry(view, 'retry-judges', `Has every judge look at ${last} again.`),
    'retry-gate': () => ({
      ...retry(view, 'retry-gate', `Runs the checks on ${last} again, and the report says so.`),
      label: 'Retry the gate',
      style: undefined,
    }),
    answer: () => latest && answer(view, latest),
    refuse: () => latest && refuse(view, latest),
    allow: () => latest && allow(view, latest),
    resume: () => resume(view),
    'send-back': () => round?.n === loop.round && sendBack(view, round),
    note: () => steer(view),
    continue: () => goOn(view),
    ship: () => round && round.files.length > 0 && round.gate !== null && ship(view, round),
    // The edit has a page of its own.
    'decide-edit': () => false,
  };
  // Buttons stand in this order, whatever is likeliest.
  const names = (Object.keys(offers) as ActionName[]).filter((name) => can(loop, name));
  return names.flatMap((name) => offers[name]() || []);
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

function retry({ path, unable }: LoopView, does: ActName, what: string): Offer {
  return {
    label: 'Retry',
    confirm: 'Retry now',
    style: 'primary',
    path: `${path}/retry`,
    conditions: { does },
    meaning: what,
    unable: unable.retry,
    explanation: <p>{what} No round is used.</p>,
  };
}

function refuse(view: LoopView, { draft }: Round): Offer {
  const paths = some(view.loop.request?.paths ?? [], 10);
  return {
    ...reviseOn(view, draft, 'refuse'),
    label: 'Refuse',
    confirm: 'Refuse and send back',
    meaning: view.loop.request,
    fields: [requiredNote()],
    explanation: <p>Takes the changes to {paths} out, and gives the writer your note. No round is used.</p>,
  };
}

function allow({ path, loop, unable }: LoopView, { draft }: Round): Offer {
  const paths = some(loop.request?.paths ?? [], 10);
  return {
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
}
