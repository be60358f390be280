import { plural } from '../../../lib/common/text.js';
import type { Round } from '../../../lib/views/loop.js';
import { formatUsd } from '../../../lib/views/wording.js';
import type { Offer } from '../parts/act.js';
import { Hash } from '../parts/text.js';
import type { LoopView } from './view.js';

// The ways to give a writer a note.

export function answer({ path }: LoopView, { draft }: Round): Offer {
  return {
    label: 'Answer',
    confirm: 'Send the answer',
    style: 'primary',
    path: `${path}/revise`,
    target: { draft },
    note: 'required',
    noteLabel: 'Your answer',
    explanation: <p>The writer goes on from its files, with your answer. No round is used.</p>,
  };
}

export function resume({ path, loop }: LoopView): Offer {
  return {
    label: 'Go on',
    confirm: 'Have the writer go on',
    path: `${path}/revise`,
    target: { draft: loop.rounds.at(-1)?.draft ?? null },
    note: 'required',
    noteLabel: 'What should the writer do?',
    explanation: <p>The writer takes up the files that it left, with your note. No round is used.</p>,
  };
}

export function sendBack({ path, loop }: LoopView, { draft }: Round): Offer {
  return {
    label: 'Revise',
    confirm: 'Send back',
    path: `${path}/revise`,
    target: { draft },
    note: 'required',
    explanation: (
      <p>
        Sends draft <Hash of={draft} /> back to the writer with your note. The loop has{' '}
        {plural(loop.maxRounds - loop.round, 'round')} left.
      </p>
    ),
  };
}

export function steer({ path }: LoopView): Offer {
  return {
    label: 'Send a note',
    confirm: 'Send the note',
    path: `${path}/revise`,
    target: { draft: null },
    note: 'required',
    explanation: (
      <p>The writer gets it in its next round, and so does every later review. Nothing is delivered before that.</p>
    ),
  };
}

export function goOn({ path, loop, round }: LoopView): Offer {
  const isFollowUp = loop.status === 'approved';
  return {
    label: 'Continue',
    confirm: 'Start the new loop',
    path: `${path}/continue`,
    target: { round: round?.n },
    note: isFollowUp ? 'required' : 'optional',
    noteLabel: isFollowUp ? 'What should the writer do next?' : 'A hint for the writer (optional)',
    explanation: (
      <p>
        Starts a new loop from {round ? `round ${round.n}` : 'where this one is'}, with the same task and options and
        another {formatUsd(loop.budgetUsd)} to spend.{loop.open && ' This loop is closed.'}
      </p>
    ),
  };
}
