import { plural } from '../../../lib/common/text.js';
import type { ActName } from '../../../lib/loop/actions.js';
import type { Round } from '../../../lib/views/loop.js';
import { formatUsd } from '../../../lib/views/wording.js';
import { type Field, type Offer, requiredNote } from '../acts/offer.js';
import { Hash } from '../parts/text.js';
import type { LoopView } from './view.js';

// The ways to give a writer a note.

/** The page then follows the writer, and not the round that had been picked. */
export function reviseOn(
  { path, unable, link, loop }: LoopView,
  draft: string | null,
  does: ActName,
): Pick<Offer, 'path' | 'target' | 'conditions' | 'unable' | 'onDone'> {
  const onDone = (): void => location.replace(link({ round: null, from: null }));
  const conditions = { does, question: loop.request?.reason ?? undefined };
  return { path: `${path}/revise`, target: { draft }, conditions, unable: unable.ship, onDone };
}

export function answer(view: LoopView, { draft }: Round): Offer {
  return {
    ...reviseOn(view, draft, 'answer'),
    label: 'Answer',
    confirm: 'Send the answer',
    style: 'primary',
    meaning: view.loop.request,
    fields: [requiredNote('Your answer')],
    explanation: <p>The writer goes on from its files, with your answer. No round is used.</p>,
  };
}

export function resume(view: LoopView): Offer {
  return {
    ...reviseOn(view, view.loop.rounds.at(-1)?.draft ?? null, 'resume'),
    label: 'Go on',
    confirm: 'Have the writer go on',
    fields: [requiredNote('What should the writer do?')],
    explanation: <p>The writer takes up the files that it left, with your note. No round is used.</p>,
  };
}

export function sendBack(view: LoopView, { draft }: Round): Offer {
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

export function steer(view: LoopView): Offer {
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
export function goOn({ path, loop, round, unable }: LoopView): Offer {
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
