import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import { plural } from '../../lib/common/text.js';
import { formatUsd } from '../../lib/views/wording.js';
import { define, inTerminal, interruptibly } from '../define.js';
import { EXIT } from '../exit.js';
import {
  dollars,
  effort,
  sandboxMode,
  taskOf,
  wholeNumber,
  withLoopOptions,
  withNote,
  withNoteOptions,
  withRunOptions,
} from '../options.js';

const ID = 'name the loop; the same id and input attaches to it';
const DETACH = 'return at once';

export function startCommands(program: CommandUnknownOpts): void {
  withRunOptions(define(program, 'run', 'have an agent do a task, until the judges approve or a person is needed'))
    .argument('[task]', 'what to do, or the address of an issue on GitHub')
    .option('--id <id>', ID)
    .option('--detach', DETACH)
    .option('--from <ref>', "start from a draft: a branch or commit, . for the working tree, or a loop's id")
    .action(
      inTerminal(async (terminal, task, { taskFile, detach, ...options }) => {
        const connection = await terminal.connection();
        connection.followsItsStart = !detach;
        connection.asksIfRed = !detach && terminal.canAsk;
        const { id } = await (await terminal.library()).start({ ...options, task: await taskOf(task, taskFile) });
        return (await import('../attend.js')).afterStart(terminal, id, detach);
      }),
    );

  withLoopOptions(define(program, 'review', 'have a branch, a commit, a pull request or your working tree judged'))
    .argument('[ref]')
    .option('--task <text>', "what the change is meant to do (default: its commits' messages)")
    .option('--task-file <file>', 'read the task from a file')
    .option('--base <ref>', 'the branch that the change is meant for (default: the default branch)')
    .option('--fix', 'have a writer mend what is found, in one commit on top')
    .option('--post', "with a pull request's address: publish the findings there and, with --fix, push the repair")
    .option('--max-rounds <n>', "with --fix: the writer's rounds (default: 3)", wholeNumber)
    .option('--repo <path|url>', 'the repository (default: this one)')
    .option('--id <id>', ID)
    .option('--detach', DETACH)
    .action(
      inTerminal(async (terminal, from, { taskFile, detach, ...options }) => {
        const task = (options.task ?? taskFile) === undefined ? undefined : await taskOf(options.task, taskFile);
        (await terminal.connection()).followsItsStart = !detach;
        const { id } = await (await terminal.library()).review({ ...options, from, task });
        return (await import('../attend.js')).afterStart(terminal, id, detach);
      }),
    );
}

export function continueCommand(program: CommandUnknownOpts): void {
  const goOn = withLoopOptions(define(program, 'continue', 'give a loop more rounds, or ask it for more'));
  for (const option of goOn.options) option.description = option.description.replace(/ \(default: .*\)$/, '');
  withNoteOptions(goOn, 'a hint, an answer, or what else to do')
    .addHelpText('after', '\nAn option that you leave out stays as the old loop had it.')
    .argument('<id>')
    .option(
      '--round <n>',
      'the round to go on from (default: the delivered one, unfinished work, or the best)',
      wholeNumber,
    )
    .option('--max-rounds <n>', "the writer's further rounds", wholeNumber)
    .option('--id <id>', ID)
    .option('--detach', DETACH)
    .action(
      inTerminal(async (terminal, old, { detach, ...options }) => {
        const { id } = await (await terminal.library()).get(old).continue(await withNote(options));
        return (await import('../attend.js')).afterStart(terminal, id, detach);
      }),
    );
}

export function batchCommands(program: CommandUnknownOpts): void {
  define(program, 'batch', 'run every task of a YAML or JSON file')
    .argument('<file>')
    .option('--budget <usd>', 'for all of its loops together', dollars)
    .option('--detach', DETACH)
    .action(
      inTerminal(async (terminal, file, { budget, detach }) => {
        const ids = (await (await terminal.library()).batch(file, { budget })).map(({ id }) => id);
        return (await import('../attend.js')).afterBatch(terminal, ids, detach);
      }),
    );

  define(program, 'plan', 'have an agent break a task into steps, as a file for batch')
    .argument('[task]')
    .option('--task-file <file>', 'read the task from a file')
    .option('--repo <path>', 'a path or a git URL (default: this repository)')
    .option('--base <ref>', 'the commit to read (default: HEAD)')
    .option('--dir <path>', 'one folder of a monorepo')
    .option('--rubric <file>', 'as for run')
    .option('--writer <agent>', 'the agent that plans, and that the file names for its steps')
    .option('--writer-effort <level>', 'as for run', effort)
    .option('--budget <usd>', 'for the planning (default: 10)', dollars)
    .option('--step-timeout <duration>', 'for one attempt of the agent (default: 30m)')
    .option('--sandbox <mode>', 'auto (the default), required or off', sandboxMode)
    .action(
      inTerminal(async (terminal, task, { taskFile, ...flags }) => {
        const { proposePlan } = await import('../../client/propose-plan.js');
        const options = { ...flags, task: await taskOf(task, taskFile) };
        const connection = await terminal.connection();
        const { batch, text, costUsd } = await interruptibly((signal) => proposePlan(connection, options, signal));
        terminal.result(batch, [text.trimEnd()]);
        connection.progress(
          `${plural(batch.loops.length, 'step')} (${formatUsd(costUsd)}). Save and edit them, then run \`countersign batch FILE\`.`,
        );
        return EXIT.ok;
      }),
    );

  define(program, 'split', 'print what an escalated loop has left, as a file for batch')
    .argument('<id>')
    .option('--from-base', 'start them from the base, not from the best draft')
    .action(
      inTerminal(async (terminal, id, options) => {
        const { splitOf } = await import('../../client/split.js');
        const { batch, text } = await splitOf(await terminal.connection(), id, options);
        terminal.result(batch, [text.trimEnd()]);
        return EXIT.ok;
      }),
    );
}
