import { isCancel, select, text } from '@clack/prompts';
import { retry, revise, ship } from '../client/acts.js';
import { changeSinceShown } from '../client/continue.js';
import { logOf } from '../client/log.js';
import { hasOwners } from '../client/lowering.js';
import { InputError } from '../lib/common/errors.js';
import type { ContinueOptions } from '../lib/spec/spec.js';
import { type Act, asksLast, can, dismissible, type Loop, type Round } from '../lib/views/loop.js';
import { obstaclesKey } from '../lib/views/rounds.js';
import { canChooseCheck, hintsFor, shortfall } from '../lib/views/wording.js';
import type { ActionName, ActName } from '../workflows/loop/actions.js';
import { actLine } from './render/events.js';
import { diffLines, editLines, logLines } from './render/loop.js';
import type { Terminal } from './terminal.js';

/** `run` resolves to an act, to a loop that has moved otherwise, or to nothing where it only showed something. */
interface Choice {
  label: string;
  run: () => Promise<Act | { loopId: string } | void>;
}

const WHAT_TO_CHANGE = 'What should the writer change?';
const MEND_THE_BASE = 'The checks fail on the base. Making them pass is part of the task.';

/** Offers what a person can do for a loop. Gives the id of the loop that has something new to show, if any. */
export async function offer(terminal: Terminal, loop: Loop): Promise<string | null> {
  const choices = await (loop.reason === 'base' ? choicesOnRedBase(terminal, loop) : choicesFor(terminal, loop));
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
  const toShip = loop.reason === 'permission' ? undefined : loop.rounds.find(({ n }) => n === loop.roundToShip);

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
      label: `Ship round ${round.n}${round.guarded.length > 0 ? ' with its guarded changes' : ''}${ifApproved ? '' : `, although ${shortfall(round)}`}`,
      run: () =>
        ship(connection, loop.id, { draft: round.draft, ifApproved, obstacles: obstaclesOfDraft(loop, round) }),
    };
  };
  const goOn = async (): Promise<{ loopId: string } | void> => {
    const note = await text({ message: 'A note for the writer (optional)', defaultValue: '' });
    return isCancel(note) ? undefined : continueAsShown(terminal, loop, { note: note.trim() || undefined });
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
      {
        label: asksLast(loop) ? 'Allow this, and deliver the draft' : 'Allow these changes',
        run: () => handle.allow({ draft: latest?.draft }),
      },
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
    cancel: [cancelling(terminal, loop)],
  };
  const isAboutDraft = toShip && !can(loop, 'decide-edit');
  return [
    ...(isAboutDraft ? [show(`Show the diff of round ${toShip.n}`, toShip.n)] : []),
    ...loop.actions.flatMap(({ name }) => choices[name]),
  ];
}

async function assertAsShown(terminal: Terminal, { id, status }: Loop, act: 'started' | 'cancelled'): Promise<void> {
  const change = await changeSinceShown(await terminal.connection(), id, status);
  if (change) throw new InputError(`Nothing was ${act}: ${change}.`);
}

async function continueAsShown(terminal: Terminal, loop: Loop, options: ContinueOptions): Promise<{ loopId: string }> {
  await assertAsShown(terminal, loop, 'started');
  return { loopId: (await (await terminal.library()).get(loop.id).continue(options)).id };
}

function cancelling(terminal: Terminal, loop: Loop): Choice {
  return {
    label: 'Cancel the loop',
    async run() {
      await assertAsShown(terminal, loop, 'cancelled');
      await (await terminal.library()).get(loop.id).cancel();
      return { loopId: loop.id };
    },
  };
}

/** What a person can mean by starting a loop whose checks fail before any work. */
async function choicesOnRedBase(terminal: Terminal, loop: Loop): Promise<Choice[]> {
  const connection = await terminal.connection();
  const goOn = (options: ContinueOptions): Promise<{ loopId: string }> => {
    // Another command may be red too.
    connection.asksIfRed = options.check !== undefined;
    return continueAsShown(terminal, loop, options);
  };
  const mend = async (): Promise<Act | { loopId: string }> => {
    // A note would take an owner, while anyone may start a loop under the same bar.
    return (await hasOwners(await connection.ledger(), loop.rubric.version))
      ? goOn({})
      : revise(connection, loop.id, { note: MEND_THE_BASE, does: 'note' });
  };
  const otherCheck = async (): Promise<{ loopId: string } | void> => {
    const check = await text({ message: 'Which command tests this project?' });
    return isCancel(check) ? undefined : goOn({ check });
  };
  const canExcuse = hintsFor(loop).some(({ flag }) => flag === '--allow-failing');
  return [
    { label: 'Making them pass is part of the task', run: mend },
    ...(canExcuse ? [{ label: 'What fails now may go on failing', run: () => goOn({ allowFailing: true }) }] : []),
    ...(canChooseCheck(loop) ? [{ label: 'Check with another command', run: otherCheck }] : []),
    {
      label: 'Show their output',
      run: async () => terminal.progress(...(await logOf(connection, loop.id, 0)).flatMap((entry) => logLines(entry))),
    },
    cancelling(terminal, loop),
  ];
}

/** Shows the edit first. */
async function choicesOnEdit(terminal: Terminal, { rubric: { path } }: Loop): Promise<Choice[]> {
  if (!path) return [];
  const rubric = (await terminal.library()).rubric(path);
  const { pending } = await rubric.status();
  if (!pending) return [];
  terminal.progress(...editLines(pending));
  const shown = { version: pending.version, against: pending.against, proposal: pending.proposal };
  return [
    { label: 'Reject this edit', run: () => rubric.reject(shown) },
    { label: 'Approve this edit', run: () => rubric.approve(shown) },
  ];
}

/** A draft is shipped by its hash, as the last round that had it. */
function obstaclesOfDraft({ rounds }: Loop, round: Round): string {
  return obstaclesKey(rounds.findLast(({ draft }) => draft === round.draft) ?? round);
}
