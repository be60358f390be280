import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import type { ShipOptions } from '../../client/api.js';
import { InputError } from '../../lib/common/errors.js';
import type { Act } from '../../lib/views/loop.js';
import { define, inTerminal } from '../define.js';
import { EXIT, exitCodeOf, exitCodeOfActs } from '../exit.js';
import { wholeNumber, withActOptions } from '../options.js';
import { actLine } from '../render/events.js';
import { outcomeLines, requestLines } from '../render/loop.js';
import type { Line, Terminal } from '../terminal.js';

export function answerCommands(program: CommandUnknownOpts): void {
  withActOptions(define(program, 'ship', 'accept a draft, even if the judges have not'))
    .argument('<id...>')
    .option('--round <n>', 'the round (default: the last judged or, of an escalated loop, the best)', wholeNumber)
    .option('--if-approved', 'refuse, where the loop would end as overridden')
    .option('--note <text>', 'why; it goes into the commit message')
    .option('-m, --message <text>', "the commit's subject and body, in place of the writer's summary")
    .action(inTerminal(ship));

  withActOptions(define(program, 'allow', 'permit the change to a manifest or to settings that a loop waits on'))
    .argument('<id>')
    .option('--draft <hash>', 'only if the waiting draft has this full hash')
    .option('--note <text>', 'why')
    .action(
      inTerminal(async (terminal, id, options) => {
        const handle = (await terminal.library()).get(id);
        const loop = await handle.status();
        // What is printed is what is allowed, even if the loop moves on meanwhile.
        if (options.draft === undefined) terminal.progress(...requestLines(loop));
        const act = await handle.allow({ draft: loop.rounds.at(-1)?.draft, ...options });
        return answer(terminal, act, `Next: countersign wait ${id}`);
      }),
    );

  withActOptions(define(program, 'revise', 'send the writer a note, or answer its question'))
    .argument('<id>')
    .requiredOption('--note <text>', 'what the writer is to change, or the answer')
    .action(
      inTerminal(async (terminal, id, options) => {
        const act = await (await terminal.library()).get(id).revise(options);
        return answer(terminal, act, `Next: countersign wait ${id}`);
      }),
    );

  withActOptions(define(program, 'dismiss', 'overrule one finding of a reviewer'))
    .argument('<id>')
    .argument('<finding>', 'its id, as `status` shows it')
    .requiredOption('--note <text>', 'why it does not count')
    .action(
      inTerminal(async (terminal, id, finding, options) => {
        const handle = (await terminal.library()).get(id);
        const act = await handle.dismiss(finding, options);
        const loop = await handle.status();
        const next = loop.status === 'escalated' ? (loop.open ? 'status' : 'continue') : 'wait';
        return answer(terminal, act, `Next: countersign ${next} ${id}`);
      }),
    );

  withActOptions(define(program, 'retry', 'try a failed step or failed checks again'))
    .argument('<id>')
    .action(
      inTerminal(async (terminal, id, options) => {
        const act = await (await terminal.library()).get(id).retry(options);
        return answer(terminal, act, `Next: countersign wait ${id}`);
      }),
    );

  define(program, 'cancel', 'stop a loop or a landing')
    .argument('<id>')
    .option('--as <name>', "who acts (default: git's user.email)")
    .action(inTerminal(cancel));
}

async function cancel(terminal: Terminal, id: string, options: { as?: string }): Promise<number> {
  const { isLanding } = await import('../../client/landings.js');
  const { meantByCancel } = await import('../../client/acts.js');
  const { recordOf } = await import('../../client/loops.js');
  const [library, connection] = [await terminal.library(), await terminal.connection()];
  const before = (await isLanding(connection, id))
    ? null
    : await meantByCancel(await connection.ledger(), await recordOf(connection, id));
  const after = await (before ? library.get(id).cancel(options) : library.landing(id).cancel());
  const done = [
    after.status === 'cancelled' && `${after.id} is cancelled.`,
    before?.watch && `${before.watch.url} is no longer watched.`,
    before?.loop.prProblem && !before.watch && `${after.id} no longer waits to reach a pull request.`,
  ].filter((line) => typeof line === 'string');
  terminal.result(after, done.length > 0 ? done : [`${after.id} was not cancelled: it has ended as ${after.status}.`]);
  return done.length > 0 ? EXIT.ok : EXIT.no;
}

async function ship(terminal: Terminal, ids: string[], options: ShipOptions): Promise<number> {
  const { roundOf } = await import('../../client/acts.js');
  const { readLoop } = await import('../../client/loops.js');
  if (options.message !== undefined && ids.length > 1)
    throw new InputError('--message is for one commit. Ship one loop at a time.');
  const countersign = await terminal.library();
  const handles = ids.map((id) => countersign.get(id));
  // A wrong id or round ships nothing at all.
  for (const loop of await Promise.all(handles.map((handle) => handle.status())))
    if (options.round !== undefined) roundOf(loop, options.round);

  const results = await Promise.all(
    handles.map(async (handle) => {
      const act = await handle.ship(options);
      return { ...act, loop: await (act.accepted ? handle.wait() : readLoop(await terminal.connection(), handle.id)) };
    }),
  );
  const lines = results.flatMap(({ loop, ...act }): Line[] =>
    act.accepted ? outcomeLines(loop) : [[`${loop.id}: `, ...actLine(act)]],
  );
  terminal.result(ids.length === 1 ? results[0] : results, lines);
  // An accepted act whose delivery failed must not let `ship && git merge` go on.
  return Math.max(
    exitCodeOfActs(results),
    exitCodeOf(results.filter(({ accepted }) => accepted).map(({ loop }) => loop)),
  );
}

/** Says whether an act was accepted and, if so, what follows. */
export function answer(terminal: Terminal, act: Act, follows: string): number {
  terminal.result(act, [actLine(act), ...(act.accepted ? [follows] : [])]);
  return exitCodeOfActs([act]);
}
