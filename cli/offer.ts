import { isCancel, select, text } from '@clack/prompts';
import { retry, revise, ship } from '../client/acts.js';
import { changeSinceShown } from '../client/continue.js';
import { InputError } from '../lib/common/errors.js';
import {
  asksQuestion,
  canContinue,
  canResume,
  canRetryGate,
  canSendBack,
  type Act,
  type Loop,
  type Round,
} from '../lib/views/loop.js';
import { obstaclesKey } from '../lib/views/obstacles.js';
import { shortfall } from '../lib/views/wording.js';
import { diffLines, editLines } from './render/diff.js';
import { actLine } from './render/events.js';
import type { Terminal } from './terminal.js';

/** `run` resolves to an act, to a loop that has moved otherwise, or to nothing where it only showed something. */
interface Choice {
  label: string;
  run: () => Promise<Act | { loopId: string } | void>;
}

const WHAT_TO_CHANGE = 'What should the writer change?';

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
    const shown = { version: pending?.version, against: pending?.against, proposal: pending?.proposal };
    return [
      { label: 'Reject this edit', run: () => rubric.reject(shown) },
      { label: 'Approve this edit', run: () => rubric.approve(shown) },
      cancel,
    ];
  }

  // Each choice is bound to what was on the screen, and is refused if it has come to mean something else.
  const connection = await terminal.connection();
  const round = loop.request ? loop.rounds.at(-1) : loop.rounds.find(({ n }) => n === loop.roundToShip);
  const withNote = (message: string, does: 'refused' | 'resumed' | 'revised') => async (): Promise<Act | void> => {
    const note = await text({ message });
    if (isCancel(note)) return undefined;
    const shown = { draft: loop.rounds.at(-1)?.draft, does, question: loop.request?.reason ?? undefined };
    return revise(connection, loop.id, { note, ...shown });
  };
  const again = (does: 'retried' | 'gate-retried') => (): Promise<Act> => retry(connection, loop.id, { does });
  const goOn = async (): Promise<{ loopId: string } | void> => {
    const note = await text({ message: 'A note for the writer (optional)', defaultValue: '' });
    if (isCancel(note)) return undefined;
    const change = await changeSinceShown(connection, loop.id, loop.status);
    if (change) throw new InputError(`Nothing was started: ${change}.`);
    return { loopId: (await handle.continue({ note: note.trim() || undefined })).id };
  };
  const showWrite = async (): Promise<void> =>
    terminal.progress(...diffLines(await handle.diff({ round: loop.round })));
  if (asksQuestion(loop)) {
    const answer = { label: 'Answer the question', run: withNote('Your answer', 'refused') };
    return [answer, { label: 'Show the work so far', run: showWrite }, cancel];
  }
  if (loop.request && round) {
    return [
      { label: 'Show all of its changes', run: showWrite },
      { label: 'Allow these changes', run: () => handle.allow({ draft: round.draft }) },
      ...(loop.hasWriter ? [{ label: 'Refuse them, with a note', run: withNote(WHAT_TO_CHANGE, 'refused') }] : []),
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
    canResume(loop) && {
      label: 'Have the writer go on, with a note',
      run: withNote('What should the writer do?', 'resumed'),
    },
    (loop.reason === 'error' || loop.reason === 'evidence') && { label: 'Try again', run: again('retried') },
    canRetryGate(loop) && { label: 'Run the failed gate again', run: again('gate-retried') },
    canContinue(loop) && { label: 'Continue with more rounds', run: goOn },
    round &&
      loop.shipIt !== 'off' && {
        label: `Ship round ${round.n}${ifApproved ? '' : `, although ${shortfall(round)}`}`,
        run: () =>
          ship(connection, loop.id, { draft: round.draft, ifApproved, obstacles: obstaclesOfDraft(loop, round) }),
      },
    canSendBack(loop) && { label: 'Send it back with a note', run: withNote(WHAT_TO_CHANGE, 'revised') },
    cancel,
  ];
  return choices.filter((choice) => choice !== false && choice !== undefined);
}

/** A draft is shipped by its hash, as the last round that had it. */
function obstaclesOfDraft({ rounds }: Loop, round: Round): string {
  return obstaclesKey(rounds.findLast(({ draft }) => draft === round.draft) ?? round);
}
