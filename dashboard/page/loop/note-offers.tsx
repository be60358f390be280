import { plural } from '../../../lib/common/text.js';
import type { Round } from '../../../lib/views/loop.js';
import { formatUsd } from '../../../lib/views/wording.js';
import { type Offer, requiredNote } from '../acts/offer.js';
import { Hash } from '../parts/text.js';
import type { LoopView } from './view.js';

// The ways to give a writer a note.

/** The page then follows the writer, and not the round that had been picked. */
export function reviseOn(
  { path, unable, link }: LoopView,
  draft: string | null,
): Pick<Offer, 'path' | 'target' | 'unable' | 'onDone'> {
  const onDone = (): void => location.replace(link({ round: null, from: null }));
  return { path: `${path}/revise`, target: { draft }, unable: unable.ship, onDone };
}

export function answer(view: LoopView, { draft }: Round): Offer {
  return {
    ...reviseOn(view, draft),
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
    ...reviseOn(view, view.loop.rounds.at(-1)?.draft ?? null),
    label: 'Go on',
    confirm: 'Have the writer go on',
    fields: [requiredNote('What should the writer do?')],
    explanation: <p>The writer takes up the files that it left, with your note. No round is used.</p>,
  };
}

export function sendBack(view: LoopView, { draft }: Round): Offer {
  const { maxRounds, round } = view.loop;
  return {
    ...reviseOn(view, draft),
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
    ...reviseOn(view, null),
    label: 'Send a note',
    confirm: 'Send the note',
    fields: [requiredNote()],
    explanation: (
      <p>The writer gets it in its next round, and so does every later review. Nothing is delivered before that.</p>
    ),
  };
}

export function goOn({ path, loop, round }: LoopView): Offer {
  const hasPassed = loop.status === 'approved' || loop.reason === 'ship';
  return {
    label: 'Continue',
    confirm: 'Start the new loop',
    path: `${path}/continue`,
    target: { round: round?.n },
    meaning: [loop.status, loop.open, round?.draft],
    fields: [
      hasPassed
        ? requiredNote('What should the writer do next?')
        : { kind: 'text', name: 'note', label: 'A hint for the writer (optional)' },
      { kind: 'number', name: 'maxRounds', label: 'More rounds', placeholder: 'As many as before' },
      { kind: 'number', name: 'budget', label: 'Budget in US dollars', placeholder: formatUsd(loop.budgetUsd) },
    ],
    explanation: (
      <p>
        Starts a new loop from {round ? `round ${round.n}` : 'where this one is'}, with the same task and a budget of
        its own.{loop.open && ' This loop is closed.'}
      </p>
    ),
  };
}
