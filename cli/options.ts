// The flags that several commands share. None has a default here: a loop's input is compared as it was written.
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { type Command, InvalidArgumentError, type OptionValues } from '@commander-js/extra-typings';
import type { ActOptions } from '../client/api.js';
import { AGENT_SYNTAX } from '../lib/agents/registry.js';
import { InputError } from '../lib/common/errors.js';
import { assertNoteFits, LIMITS } from '../lib/common/limits.js';
import { printable } from '../lib/common/text.js';
import { EFFORTS, type StartOptions } from '../lib/spec/spec.js';

type RubricFlags = Pick<StartOptions, 'rubric' | 'check' | 'setup' | 'dir' | 'sandbox'>;
type LoopFlags = Omit<StartOptions, 'task' | 'repo' | 'base' | 'from' | 'document' | 'id' | 'maxRounds' | 'ifFailing'>;
type RunFlags = Omit<StartOptions, 'task' | 'from' | 'id'> & { taskFile?: string };

export function wholeNumber(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(value);
}

export function dollars(value: string): number {
  if (!/^\$?(\d+\.?\d*|\.\d+)$/.test(value)) throw new InvalidArgumentError('It must be a number of US dollars.');
  return Number(value.replace('$', ''));
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function oneOf<Choice extends string>(choices: readonly Choice[]): (value: string) => Choice {
  return (value) => {
    const choice = choices.find((one) => one === value);
    if (choice === undefined) throw new InvalidArgumentError(`It must be one of: ${choices.join(', ')}.`);
    return choice;
  };
}

export const effort = oneOf(EFFORTS);
export const sandboxMode = oneOf(['auto', 'required', 'off']);

export function withRubricOptions(command: Command): Command<[], RubricFlags> {
  return command
    .option('--rubric <file>', 'a rubric file, or code, adversarial, ui or document (default: rubrics/default.md)')
    .option('--check <command>', 'with a built-in rubric: a command to check with; repeats', repeated)
    .option('--setup <command>', 'with a built-in rubric: the command that installs dependencies')
    .option('--dir <path>', 'one folder of a monorepo: checks run there, and only it is writable')
    .option(
      '--sandbox <mode>',
      'auto finds or fetches a sandbox; only off runs agents without one (default: auto)',
      sandboxMode,
    );
}

/** What every loop takes, however it begins. */
export function withLoopOptions(command: Command): Command<[], LoopFlags> {
  return withRubricOptions(command.optionsGroup('The bar:'))
    .option('--review', 'have a reviewer judge, where a default says not to')
    .option('--no-review', 'with a built-in rubric: leave only the checks')
    .option('--allow-failing', 'let tests that fail on the base go on failing')
    .option('--no-allow-failing', 'undo that, where it is a default')
    .option(
      '--unprotect <glob>',
      'let the writer change these paths freely, which implies --ship-it required; repeats',
      repeated,
    )
    .optionsGroup('Agents and limits:')
    .option('--writer <agent>', `${AGENT_SYNTAX} (default: claude)`)
    .option('--reviewer <agent>', 'the same; repeat it for a panel (default: claude)', repeated)
    .option('--writer-effort <level>', "low, medium, high, xhigh or max (default: the model's own)", effort)
    .option('--reviewer-effort <level>', 'the same (default: high)', effort)
    .option('--budget <usd>', 'for the whole loop (default: 10)', dollars)
    .option('--step-timeout <duration>', 'for one attempt of an agent (default: 30m)')
    .option('--wait-for <duration>', 'how long to wait for a person or a limit (default: 7d)')
    .optionsGroup('The result:')
    .option(
      '--ship-it <mode>',
      'whether a person may ship any draft (allowed), has to ship a passing one (required), or is never asked (off) (default: allowed)',
      oneOf(['allowed', 'required', 'off']),
    )
    .option('--branch <name>', 'the branch to deliver to (default: countersign/{id})')
    .option('--pr', 'open a pull request for the result')
    .option('--no-pr', 'undo that, where it is a default')
    .option('--watch', 'open one, and answer its comments and failed CI until it is merged (GitHub)')
    .option('--no-watch', 'undo that, where it is a default')
    .option('--notify <url>', 'a webhook, called when the loop ends or needs a person')
    .optionsGroup('As an owner:')
    .option('--allow <glob>', 'permit changes to these guarded paths in advance; repeats', repeated)
    .option('--as <name>', "the owner who allows, or gives a note (default: git's user.email)")
    .option('--key <file>', "an SSH key to sign that with (default: git's user.signingkey)")
    .optionsGroup('Options:');
}

export function withRunOptions(command: Command): Command<[], RunFlags> {
  return withLoopOptions(command)
    .option('--repo <path|url>', 'the repository (default: this one)')
    .option('--document <file>', 'work on one document or JSON proposal, with no repository')
    .option('--task-file <file>', 'read the task from a file')
    .option('--base <ref>', 'the commit to start from (default: HEAD); with --from, the branch that it is meant for')
    .option('--max-rounds <n>', 'from 1 to 20 (default: 3)', wholeNumber)
    .option('--if-failing', 'judge the base first, and end as unchanged if it passes')
    .option('--no-if-failing', 'undo that, where it is a default');
}

export function withActOptions(command: Command): Command<[], Pick<ActOptions, 'as' | 'key'>> {
  return command
    .option('--as <name>', "who acts (default: git's user.email)")
    .option('--key <file>', "an SSH key to sign with (default: git's user.signingkey)");
}

/** The task of the argument or of `--task-file`. In either, "-" is standard input. */
export async function taskOf(task: string | undefined, taskFile: string | undefined): Promise<string> {
  if ((task === undefined) === (taskFile === undefined))
    throw new InputError('Give a task, or --task-file, and not both.');
  if ((task ?? taskFile) !== '-') return task ?? (await import('../client/source.js')).readTask(taskFile ?? '');
  const typed = (await text(process.stdin)).replaceAll('\r\n', '\n').trim();
  if (typed === '') throw new InputError('"-" reads the task from standard input, which was empty.');
  return typed;
}

type NoteFlags = Partial<Record<'note' | 'noteFile', string>>;

export function withNoteOptions<Args extends unknown[], Flags extends OptionValues>(
  command: Command<Args, Flags>,
  meaning: string,
): Command<Args, Flags & NoteFlags> {
  const flags = command
    .option('--note <text>', meaning)
    .option('--note-file <file>', 'read the note, such as a log, from a file; - is standard input');
  return flags as Command<Args, Flags & NoteFlags>;
}

/** The flags, with the text of `--note-file` as the note. Given both, the file follows the note. */
export async function withNote<Flags extends NoteFlags>({
  noteFile,
  ...flags
}: Flags): Promise<Omit<Flags, 'noteFile'>> {
  if (noteFile === undefined) return flags;
  const { readText } = await import('../client/source.js');
  const raw =
    noteFile === '-' ? await text(process.stdin) : await readText(noteFile, LIMITS.logBytes, { fatal: false });
  const log = printable(stripVTControlCharacters(raw).replace(/\r\n?/g, '\n')).trim();
  if (log === '')
    throw new InputError(`${noteFile === '-' ? 'Standard input' : noteFile} is empty, so there is no note.`);
  const note = flags.note ? `${flags.note}\n\n${log}` : log;
  assertNoteFits(note);
  return { ...flags, note };
}
