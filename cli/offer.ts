import { isCancel, select, text } from '@clack/prompts';
import { InputError } from '../lib/common/errors.js';
import {
  type Act,
  asksQuestion,
  canContinue,
  canResume,
  canRetryGate,
  canSendBack,
  type Loop,
} from '../lib/views/loop.js';
import { shortfall } from '../lib/views/wording.js';
import { diffLines, editLines } from './render/diff.js';
import { actLine } from './render/events.js';
import type { Terminal } from './terminal.js';

/** `run` resolves to an act, to a loop that has moved otherwise, or to nothing where it only showed something. */
interface Choice {
  label: string;
  run: () => Promise<Act | { loopId: string } | void>;
}

/** Offers what a person can do for a loop. Gives the id of the loop that has something new to show, if any. */
export async function offer(terminal: Terminal, loop: Loop): Promise<string | null> {
  const choices = await choicesFor(terminal, loop);
  const options = [
    ...choices.map(({ label }, value) => ({ label, value })),
    { label: 'Leave it for later', value: -1 },
  ];
  for (;;) {
    const picked = await select({ message: 'What now?', options });
    const choice = isCancel(picked) ? undefined : choices[picked];
    if (!choice) return null;
    const outcome = await choice.run().catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      terminal.warn(error.message);
    });
    if (outcome && 'loopId' in outcome) return outcome.loopId;
    if (outcome?.accepted) return loop.id;
    if (outcome) terminal.progress(actLine(outcome));
  }
}

async function choicesFor(terminal: Terminal, loop: Loop): Promise<Choice[]> {
  const countersign = await terminal.library();
  const handle = countersign.get(loop.id);
  const cancel = { label: 'Cancel the loop', run: () => handle.cancel().then(() => ({ loopId: loop.id })) };
  if (loop.reason === 'broken') return [cancel];
  if (loop.reason === 'rubric' && loop.rubric.path) {
    const rubric = countersign.rubric(loop.rubric.path);
    const { pending } = await rubric.status();
    if (pending) terminal.progress(...editLines(pending));
    const shown = { version: pending?.version, proposal: pending?.proposal };
    return [
      { label: 'Reject this edit', run: () => rubric.reject(shown) },
      { label: 'Approve this edit', run: () => rubric.approve(shown) },
      cancel,
    ];
  }

  // Each choice is bound to the draft that was on the screen.
  const round = loop.request ? loop.rounds.at(-1) : loop.rounds.find(({ n }) => n === loop.roundToShip);
  const revise = async (message = 'What should the writer change?'): Promise<Act | void> => {
    const note = await text({ message });
    return isCancel(note) ? undefined : handle.revise({ note, draft: round?.draft });
  };
  const goOn = async (): Promise<{ loopId: string } | void> => {
    const note = await text({ message: 'A note for the writer (optional)', defaultValue: '' });
    if (!isCancel(note)) return { loopId: (await handle.continue({ note: note.trim() || undefined })).id };
  };
  const showWrite = async (): Promise<void> =>
    terminal.progress(...diffLines(await handle.diff({ round: loop.round })));
  if (asksQuestion(loop)) {
    const answer = { label: 'Answer the question', run: () => revise('Your answer') };
    return [answer, { label: 'Show the work so far', run: showWrite }, cancel];
  }
  if (loop.request && round) {
    return [
      { label: 'Show all of its changes', run: showWrite },
      { label: 'Allow these changes', run: () => handle.allow({ draft: round.draft }) },
      ...(loop.hasWriter ? [{ label: 'Refuse them, with a note', run: revise }] : []),
      cancel,
    ];
  }
  const ifApproved = round !== undefined && loop.approvableRounds.includes(round.n);
  const choices = [
    round && {
      label: `Show the diff of round ${round.n}`,
      run: async () => terminal.progress(...diffLines(await handle.diff({ round: round.n }))),
    },
    canResume(loop) && loop.rounds.at(-1)?.gate === null && { label: 'Show what the writer left', run: showWrite },
    canResume(loop) && { label: 'Have the writer go on, with a note', run: () => revise('What should the writer do?') },
    (loop.reason === 'error' || loop.reason === 'evidence') && { label: 'Try again', run: () => handle.retry() },
    canRetryGate(loop) && { label: 'Run the failed gate again', run: () => handle.retry() },
    canContinue(loop) && { label: 'Continue with more rounds', run: goOn },
    round &&
      loop.shipIt !== 'off' && {
        label: `Ship round ${round.n}${ifApproved ? '' : `, although ${shortfall(round)}`}`,
        run: () => handle.ship({ draft: round.draft, ifApproved }),
      },
    canSendBack(loop) && { label: 'Send it back with a note', run: revise },
    cancel,
  ];
  return choices.filter((choice) => choice !== false && choice !== undefined);
}
