import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import type { ActOptions, LoopHandle, ShipOptions } from '../../client/api.js';
import { InputError } from '../../lib/common/errors.js';
import { type Act, asksLast, type Loop } from '../../lib/views/loop.js';
import { define, inTerminal } from '../define.js';
import { EXIT, exitCodeOf, exitCodeOfActs } from '../exit.js';
import { wholeNumber, withActOptions, withNote, withNoteOptions } from '../options.js';
import { actLine } from '../render/events.js';
import { deliveredLines, outcomeLines, requestLines } from '../render/loop.js';
import { landAllFor } from '../render/next.js';
import type { Line, Terminal } from '../terminal.js';

export function shipCommand(program: CommandUnknownOpts): void {
  const command = withActOptions(define(program, 'ship', 'accept a draft, even if the judges have not'));
  withNoteOptions(command, 'why; it goes into the commit message')
    .argument('<id...>')
    .option('--round <n>', 'the round (default: the last judged or, of an escalated loop, the best)', wholeNumber)
    .option('--if-approved', 'refuse, where the loop would end as overridden')
    .option('-m, --message <text>', "the commit's subject and body, in place of the writer's summary")
    .action(inTerminal(async (terminal, ids, flags) => ship(terminal, ids, await withNote(flags))));
}

export function answerCommands(program: CommandUnknownOpts): void {
  const act = (name: string, description: string): ReturnType<typeof withActOptions> =>
    withActOptions(define(program, name, description));

  withNoteOptions(act('allow', 'permit the change to a manifest or to settings that a loop waits on'), 'why')
    .argument('<id...>')
    .option('--draft <hash>', 'only if the waiting draft has this full hash')
    .action(inTerminal(async (terminal, ids, flags) => allow(terminal, ids, await withNote(flags))));

  withNoteOptions(act('revise', 'send the writer a note, or answer its question'), 'what to change, or the answer')
    .argument('<id>')
    .action(
      inTerminal(async (terminal, id, flags) => {
        const options = withItsNote(await withNote(flags));
        return answer(
          terminal,
          await (await terminal.library()).get(id).revise(options),
          `Next: countersign wait ${id}`,
        );
      }),
    );

  withNoteOptions(act('dismiss', 'overrule one finding of a reviewer'), 'why it does not count')
    .argument('<id>')
    .argument('<finding>', 'its id, as `status` shows it')
    .action(
      inTerminal(async (terminal, id, finding, flags) => {
        const options = withItsNote(await withNote(flags));
        const handle = (await terminal.library()).get(id);
        const dismissal = await handle.dismiss(finding, options);
        const loop = await handle.status();
        const next = loop.status === 'escalated' ? (loop.open ? 'status' : 'continue') : 'wait';
        return answer(terminal, dismissal, `Next: countersign ${next} ${id}`);
      }),
    );

  act('retry', 'try a failed step or failed checks again').argument('<id...>').action(inTerminal(retry));

  define(program, 'cancel', 'stop loops or landings')
    .argument('<id...>')
    .option('--as <name>', "who acts (default: git's user.email)")
    .action(inTerminal(cancel));
}

function withItsNote(options: ActOptions): ActOptions & { note: string } {
  if (options.note === undefined) throw new InputError('Give --note TEXT, or --note-file FILE.');
  return { ...options, note: options.note };
}

async function ship(terminal: Terminal, ids: string[], options: ShipOptions): Promise<number> {
  const { roundOf } = await import('../../client/acts.js');
  if (options.message !== undefined && ids.length > 1)
    throw new InputError('--message is for one commit. Ship one loop at a time.');
  const loops = await readAll(terminal, ids);
  for (const loop of loops) if (options.round !== undefined) roundOf(loop, options.round);
  const answers = await actOnEach(terminal, loops, async (handle) => ({
    act: await handle.ship(options),
    delivers: true,
  }));
  return report(terminal, answers, { withLoop: true, isOne: ids.length === 1 });
}

async function allow(terminal: Terminal, ids: string[], options: ActOptions & { draft?: string }): Promise<number> {
  if (options.draft !== undefined && ids.length > 1)
    throw new InputError('--draft names the draft of one loop. Allow one loop at a time.');
  const loops = await readAll(terminal, ids);
  // What is printed is what is allowed, even if the loop moves on meanwhile.
  for (const loop of options.draft === undefined ? loops : [])
    terminal.progress(...requestLines(loop, ids.length > 1 ? ` of ${loop.id}` : ''));
  const answers = await actOnEach(terminal, loops, async (handle, loop) => ({
    act: await handle.allow({ draft: loop.rounds.at(-1)?.draft, ...options }),
    delivers: asksLast(loop) && loop.reason === 'permission',
  }));
  return report(terminal, answers, { isOne: ids.length === 1 });
}

async function retry(terminal: Terminal, ids: string[], options: ActOptions): Promise<number> {
  const loops = await readAll(terminal, ids);
  const answers = await actOnEach(terminal, loops, async (handle) => ({ act: await handle.retry(options) }));
  return report(terminal, answers, { isOne: ids.length === 1 });
}

/** Comes before any act, so that a wrong id does nothing at all. */
async function readAll(terminal: Terminal, ids: string[]): Promise<Loop[]> {
  const { readLoop } = await import('../../client/loops.js');
  const connection = await terminal.connection();
  return Promise.all([...new Set(ids)].map((id) => readLoop(connection, id)));
}

interface Answered {
  act: Act;
  /** Set where only the delivery is left once it is accepted. The command then waits for that. */
  delivers?: boolean;
  loop: Loop;
}

async function actOnEach(
  terminal: Terminal,
  loops: Loop[],
  send: (handle: LoopHandle, loop: Loop) => Promise<Omit<Answered, 'loop'>>,
): Promise<Answered[]> {
  const { readLoop } = await import('../../client/loops.js');
  const [library, connection] = [await terminal.library(), await terminal.connection()];
  return Promise.all(
    loops.map(async (loop) => {
      const handle = library.get(loop.id);
      const { act, delivers } = await send(handle, loop);
      return { act, delivers, loop: await (act.accepted && delivers ? handle.wait() : readLoop(connection, loop.id)) };
    }),
  );
}

async function report(
  terminal: Terminal,
  answers: Answered[],
  { isOne, withLoop = !isOne }: { isOne: boolean; withLoop?: boolean },
): Promise<number> {
  const { withoutRepeats } = await import('../repeats.js');
  const accepted = answers.filter(({ act }) => act.accepted);
  const delivered = accepted.filter(({ delivers }) => delivers).map(({ loop }) => loop);
  const running = accepted.filter(({ delivers }) => !delivers).map(({ loop }) => loop.id);
  const lines: Line[] = [];
  for (const { act, loop } of answers) {
    if (isOne && act.kind === 'ship' && act.accepted) lines.push(...outcomeLines(await withoutRepeats(terminal, loop)));
    else {
      lines.push([isOne && !withLoop ? '' : `${loop.id}: `, ...actLine(act)]);
      if (delivered.includes(loop)) lines.push(...deliveredLines(loop));
    }
  }
  const next = [
    ...(running.length > 0 ? [`countersign wait ${running.join(' ')}`] : []),
    ...(isOne && withLoop ? [] : landAllFor(delivered).map((command) => `countersign ${command}`)),
  ];
  const values = answers.map(({ act, loop }) => (withLoop ? { ...act, loop } : act));
  terminal.result(isOne ? values[0] : values, [...lines, ...next.map((command) => `Next: ${command}`)]);
  // An accepted act whose delivery failed must not let `ship && git merge` go on.
  return Math.max(exitCodeOfActs(answers.map(({ act }) => act)), exitCodeOf(delivered));
}

async function cancel(terminal: Terminal, ids: string[], options: { as?: string }): Promise<number> {
  const { isLanding } = await import('../../client/landings.js');
  const { assertCanCancel, meantByCancel } = await import('../../client/acts.js');
  const { recordOf } = await import('../../client/loops.js');
  const { depthsOf } = await import('../../lib/spec/order.js');
  const [library, connection] = [await terminal.library(), await terminal.connection()];
  const ledger = await connection.ledger();
  // A wrong id cancels nothing at all.
  const named = await Promise.all(
    [...new Set(ids)].map(async (id) => {
      if (await isLanding(connection, id)) return { id, before: null };
      const loop = await recordOf(connection, id);
      await assertCanCancel(ledger, loop);
      return { id, before: await meantByCancel(ledger, loop) };
    }),
  );
  // Later steps of a plan go first, or each would be told of every cancel before its own.
  const depths = depthsOf(named.map(({ id, before }) => ({ id, after: before?.loop.waitsOn ?? [] })));
  const lastFirst = named.toSorted((a, b) => (depths.get(b.id) ?? 0) - (depths.get(a.id) ?? 0));
  const cancels = new Map(lastFirst.map(({ id, before }) => [id, before && library.get(id).cancel(options)]));
  const results = await Promise.all(
    named.map(async ({ id, before }) => {
      const after = await (cancels.get(id) ?? library.landing(id).cancel());
      const done = [
        after.status === 'cancelled' && `${after.id} is cancelled.`,
        before?.watch && `${before.watch.url} is no longer watched.`,
        before?.loop.prProblem && !before.watch && `${after.id} no longer waits to reach a pull request.`,
      ].filter((line) => typeof line === 'string');
      return { after, done };
    }),
  );
  terminal.result(
    ids.length === 1 ? results[0]?.after : results.map(({ after }) => after),
    results.flatMap(({ after, done }) =>
      done.length > 0 ? done : [`${after.id} was not cancelled: it has ended as ${after.status}.`],
    ),
  );
  return results.every(({ done }) => done.length > 0) ? EXIT.ok : EXIT.no;
}

/** Says whether an act was accepted and, if so, what follows. */
export function answer(terminal: Terminal, act: Act, follows: string): number {
  terminal.result(act, [actLine(act), ...(act.accepted ? [follows] : [])]);
  return exitCodeOfActs([act]);
}
