import { plural, some } from '../../../lib/common/text.js';
import { asksLast, can, isDismissible, type Loop, type Round } from '../../../lib/views/loop.js';
import { formatUsd, placedText } from '../../../lib/views/wording.js';
import type { ActionName, ActName } from '../../../workflows/loop/actions.js';
import { type Field, type Offer, requiredNote } from '../acts/offer.js';
import { Hash, Listed, Prose, withLocalTimes, WritersWords } from '../parts/text.js';
import { allow, ship } from './accept.js';
import type { LoopView } from './view.js';

export type LoopOffer = Offer & { name: ActionName | 'unwatch' };

/** The loop's actions, as buttons. The worker has the last word on each. */
export function offersOn(view: LoopView): LoopOffer[] {
  const { loop, round } = view;
  // These acts open a moment before the loop shows what it asks, and nobody can reply to that unread.
  const asking = loop.request ? loop.rounds.at(-1) : undefined;
  const isShippedByAllow = round === asking && asksLast(loop) && can(loop, 'allow');
  const last = `the draft of round ${loop.rounds.length}`;
  const offers: Record<ActionName, () => Offer | Offer[] | false | undefined> = {
    cancel: () => cancel(view),
    // Anyone may end a wait for an error or a limit, since that moves no bar.
    'retry-step': () => ({ ...retry(view, 'retry-step', 'Tries the step again, now.'), unable: undefined }),
    'retry-judges': () => retry(view, 'retry-judges', `Has every judge look at ${last} again.`),
    'retry-gate': () => ({
      ...retry(view, 'retry-gate', `Runs the checks on ${last} again, and the report says so.`),
      label: 'Retry the gate',
      style: undefined,
    }),
    answer: () => asking && answer(view, asking),
    refuse: () => asking && refuse(view, asking),
    allow: () => asking && allow(view, asking),
    resume: () => resume(view),
    'send-back': () => round?.n === loop.round && sendBack(view, round),
    note: () => steer(view),
    dismiss: () => dismissals(view),
    continue: () => goOn(view),
    ship: () => round && round.files.length > 0 && round.gate !== null && !isShippedByAllow && ship(view, round),
    // The edit has a page of its own.
    'decide-edit': () => false,
  };
  // Buttons stand in this order, whatever is likeliest.
  const names = (Object.keys(offers) as ActionName[]).filter((name) => can(loop, name));
  const acts = names.flatMap((name) => [offers[name]() || []].flat().map((offer) => ({ ...offer, name })));
  return loop.pr && loop.watch?.state === 'open' ? [...acts, { ...unwatch(view, loop.pr), name: 'unwatch' }] : acts;
}

/** Binds an act that names no draft to the wait that was shown. A loop at work moves on while one reads. */
function asShown({ status, rounds }: Loop): object {
  return status === 'running' ? {} : { status, draft: rounds.at(-1)?.draft };
}

function cancel({ path, plan, loop }: LoopView): Offer {
  const step = plan.find((one) => one.loop.id === loop.id);
  const later = plan.filter(({ after }) => step && after.includes(step.id)).map(({ id }) => id);
  return {
    label: 'Cancel loop',
    confirm: 'Cancel the loop',
    style: 'danger',
    path: `${path}/cancel`,
    conditions: asShown(loop),
    explanation: (
      <p>
        Ends this loop for good, and delivers nothing. Its drafts and verdicts stay in the ledger.
        {later.length > 0 && ` The steps after it are left waiting: ${some(later)}.`}
        {loop.watch?.state === 'open' && ' Its pull request is then no longer watched.'}
      </p>
    ),
  };
}

function unwatch({ path }: LoopView, pr: string): Offer {
  return {
    label: 'Stop watching',
    confirm: 'Stop the watch',
    style: 'danger',
    subject: pr,
    path: `${path}/unwatch`,
    explanation: (
      <p>
        Comments, failed CI and conflicts are no longer taken up. A follow-up that is still open is cancelled, and one
        that has yet to be pushed is not pushed. The pull request stays open.
      </p>
    ),
  };
}

function retry({ path, unable, loop }: LoopView, does: ActName, what: string): Offer {
  return {
    label: 'Retry',
    confirm: 'Retry now',
    style: 'primary',
    path: `${path}/retry`,
    conditions: { does, ...asShown(loop) },
    meaning: what,
    unable: unable.retry,
    explanation: (
      <>
        <p>{what} No round is used.</p>
        {loop.detail && (
          <p class="notice quiet detail">
            <Prose text={withLocalTimes(loop.detail)} />
          </p>
        )}
      </>
    ),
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
    explanation: (
      <>
        <p>Takes the changes to {paths} out, and gives the writer your note. No round is used.</p>
        <WritersWords what="reason" text={view.loop.request?.reason} />
      </>
    ),
  };
}

/** One for each finding that stands against the round on the screen, or against the best draft. */
function dismissals({ path, loop, round, unable }: LoopView): Offer[] {
  const best = loop.rounds.find(({ n }) => n === loop.resultRound);
  const findings = [...(best?.findings ?? []), ...(round?.findings ?? [])].filter(isDismissible);
  const then = loop.open
    ? 'If nothing else stands against the draft, it is approved.'
    : 'Continue the loop afterwards, to have the draft judged without it.';
  return [...new Map(findings.map((finding) => [finding.id, finding])).values()].map((finding) => ({
    label: 'Dismiss',
    confirm: 'Dismiss it',
    subject: finding.id,
    path: `${path}/dismiss`,
    target: { finding: finding.id },
    meaning: then,
    unable: unable.ship,
    fields: [requiredNote('Why does it not count?')],
    explanation: (
      <>
        <Listed tone="bad" texts={[placedText(finding)]} />
        <p>This finding then blocks no longer, and later reviewers are told of it. {then}</p>
      </>
    ),
  }));
}

// The ways to give a writer a note.

/** The page then follows the writer, and not the round that had been picked. */
function reviseOn(
  { path, unable, link, loop }: LoopView,
  draft: string | null,
  does: ActName,
): Pick<Offer, 'path' | 'target' | 'conditions' | 'unable' | 'onDone'> {
  const onDone = (): void => location.replace(link({ round: null, from: null }));
  const conditions = { does, question: loop.request?.reason ?? undefined };
  return { path: `${path}/revise`, target: { draft }, conditions, unable: unable.ship, onDone };
}

function answer(view: LoopView, { draft }: Round): Offer {
  return {
    ...reviseOn(view, draft, 'answer'),
    label: 'Answer',
    confirm: 'Send the answer',
    style: 'primary',
    meaning: view.loop.request,
    fields: [requiredNote('Your answer')],
    explanation: (
      <>
        <WritersWords what="question" text={view.loop.request?.reason} />
        <p>The writer goes on from its files, with your answer. No round is used.</p>
      </>
    ),
  };
}

function resume(view: LoopView): Offer {
  return {
    ...reviseOn(view, view.loop.rounds.at(-1)?.draft ?? null, 'resume'),
    label: 'Go on',
    confirm: 'Have the writer go on',
    fields: [requiredNote('What should the writer do?')],
    explanation: (
      <>
        <WritersWords what="reason for giving up" text={view.loop.detail} />
        <p>The writer takes up the files that it left, with your note. No round is used.</p>
      </>
    ),
  };
}

function sendBack(view: LoopView, { draft }: Round): Offer {
  const { maxRounds, round } = view.loop;
  return {
    ...reviseOn(view, draft, 'send-back'),
    label: 'Revise',
    confirm: 'Send back',
    fields: [requiredNote()],
    explanation: (
      <p>
        Sends draft <Hash of={draft} /> back to the writer with your note. The loop has{' '}
        {plural(maxRounds - round, 'round')} left.
      </p>
    ),
  };
}

function steer(view: LoopView): Offer {
  return {
    ...reviseOn(view, null, 'note'),
    label: 'Send a note',
    confirm: 'Send the note',
    fields: [requiredNote()],
    explanation: (
      <p>The writer gets it in its next round, and so does every later review. Nothing is delivered before that.</p>
    ),
  };
}

const HINT: Field = { kind: 'text', name: 'note', label: 'A hint for the writer (optional)' };

/** Anyone may give a loop more rounds, and only an owner a note. */
function goOn({ path, loop, round, unable }: LoopView): Offer {
  const needsNote = loop.status === 'approved' || loop.reason === 'ship';
  const note = needsNote ? requiredNote('What should the writer do next?') : HINT;
  return {
    label: 'Continue',
    confirm: 'Start the new loop',
    path: `${path}/continue`,
    target: { round: round?.n },
    conditions: { status: loop.status },
    meaning: [loop.open, round?.draft],
    unable: needsNote ? unable.ship : null,
    fields: [
      ...(unable.ship ? [] : [note]),
      { kind: 'number', name: 'maxRounds', label: 'More rounds', placeholder: 'As many as before' },
      { kind: 'number', name: 'budget', label: 'Budget in US dollars', placeholder: formatUsd(loop.budgetUsd) },
    ],
    explanation: (
      <p>
        Starts a new loop from {round ? `round ${round.n}` : 'where this one is'}, with the same task and a budget of
        its own.{loop.open && ' That closes this loop, so its drafts can no longer be shipped from here.'}
      </p>
    ),
  };
}
