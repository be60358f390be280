import { isCancel, select, text } from '@clack/prompts';
import { retry, revise, ship } from '../client/acts.js';
import { changeSinceShown } from '../client/continue.js';
import { InputError } from '../lib/common/errors.js';
import { type Act, can, dismissible, type Loop, type Round } from '../lib/views/loop.js';
import { obstaclesKey } from '../lib/views/rounds.js';
import { shortfall } from '../lib/views/wording.js';
import type { ActionName, ActName } from '../workflows/loop/actions.js';
import { actLine } from './render/events.js';
import { diffLines, editLines } from './render/loop.js';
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

/** Each choice is bound to what was on the screen, and is refused if it has come to mean something else. */
async function choicesFor(terminal: Terminal, loop: Loop): Promise<Choice[]> {
  const countersign = await terminal.library();
  const connection = await terminal.connection();
  const handle = countersign.get(loop.id);
  const latest = loop.rounds.at(-1);
  const toShip = loop.request ? undefined : loop.rounds.find(({ n }) => n === loop.roundToShip);

  const withNote = (label: string, message: string, does: ActName): Choice => ({
    label,
    async run() {
      const note = await text({ message });
      if (isCancel(note)) return undefined;
      return revise(connection, loop.id, {
        note,
        draft: latest?.draft,
        does,
        question: loop.request?.reason ?? undefined,
      });
    },
  });
  const again = (label: string, does: ActName): Choice => ({ label, run: () => retry(connection, loop.id, { does }) });
  const show = (label: string, round: number): Choice => ({
    label,
    run: async () => terminal.progress(...diffLines(await handle.diff({ round }))),
  });
  const shipping = (round: Round): Choice => {
    const ifApproved = loop.approvableRounds.includes(round.n);
    return {
      label: `Ship round ${round.n}${ifApproved ? '' : `, although ${shortfall(round)}`}`,
      run: () =>
        ship(connection, loop.id, { draft: round.draft, ifApproved, obstacles: obstaclesOfDraft(loop, round) }),
    };
  };
  const goOn = async (): Promise<{ loopId: string } | void> => {
    const note = await text({ message: 'A note for the writer (optional)', defaultValue: '' });
    if (isCancel(note)) return undefined;
    const change = await changeSinceShown(connection, loop.id, loop.status);
    if (change) throw new InputError(`Nothing was started: ${change}.`);
    return { loopId: (await handle.continue({ note: note.trim() || undefined })).id };
  };

  const dismissOne = async (): Promise<Act | void> => {
    const options = dismissible(loop).map(({ id, title }) => ({ value: id, label: title ?? id }));
    const finding = await select({ message: 'Which finding?', options });
    const note = isCancel(finding) ? finding : await text({ message: 'Why does it not count?' });
    return isCancel(finding) || isCancel(note) ? undefined : handle.dismiss(finding, { note });
  };

  const choices: Record<ActionName, Choice[]> = {
    'decide-edit': can(loop, 'decide-edit') ? await choicesOnEdit(terminal, loop) : [],
    answer: [withNote('Answer the question', 'Your answer', 'answer'), show('Show the work so far', loop.round)],
    allow: [
      show('Show all of its changes', loop.round),
      { label: 'Allow these changes', run: () => handle.allow({ draft: latest?.draft }) },
    ],
    refuse: [withNote('Refuse them, with a note', WHAT_TO_CHANGE, 'refuse')],
    resume: [
      ...(latest?.gate === null ? [show('Show what the writer left', loop.round)] : []),
      withNote('Have the writer go on, with a note', 'What should the writer do?', 'resume'),
    ],
    'retry-step': [again('Try again', 'retry-step')],
    'retry-judges': [again('Try again', 'retry-judges')],
    'retry-gate': [again('Run the failed gate again', 'retry-gate')],
    continue: [{ label: 'Continue with more rounds', run: goOn }],
    dismiss: dismissible(loop).length > 0 ? [{ label: 'Dismiss a finding', run: dismissOne }] : [],
    ship: toShip ? [shipping(toShip)] : [],
    'send-back': [withNote('Send it back with a note', WHAT_TO_CHANGE, 'send-back')],
    note: [withNote('Send a note', WHAT_TO_CHANGE, 'note')],
    cancel: [{ label: 'Cancel the loop', run: () => handle.cancel().then(() => ({ loopId: loop.id })) }],
  };
  const isAboutDraft = toShip && !can(loop, 'decide-edit');
  return [
    ...(isAboutDraft ? [show(`Show the diff of round ${toShip.n}`, toShip.n)] : []),
    ...loop.actions.flatMap(({ name }) => choices[name]),
  ];
}

/** Shows the edit first. */
async function choicesOnEdit(terminal: Terminal, { rubric: { path } }: Loop): Promise<Choice[]> {
  if (!path) return [];
  const rubric = (await terminal.library()).rubric(path);
  const { pending } = await rubric.status();
  if (pending) terminal.progress(...editLines(pending));
  const shown = { version: pending?.version, against: pending?.against, proposal: pending?.proposal };
  return [
    { label: 'Reject this edit', run: () => rubric.reject(shown) },
    { label: 'Approve this edit', run: () => rubric.approve(shown) },
  ];
}

/** A draft is shipped by its hash, as the last round that had it. */
function obstaclesOfDraft({ rounds }: Loop, round: Round): string {
  return obstaclesKey(rounds.findLast(({ draft }) => draft === round.draft) ?? round);
}
