import { type Command, InvalidArgumentError, Option } from 'commander';

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

export function dollars(text: string): number {
  if (!/^\$?(\d+\.?\d*|\.\d+)$/.test(text)) throw new InvalidArgumentError('It must be a number of US dollars.');
  return Number(text.replace('$', ''));
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** What says which work is judged by which rubric. `run` and `check` share them. */
export function withWorkOptions(command: Command): Command {
  return withRubricOptions(command)
    .option('--repo <path|url>', 'the repository (default: this one)')
    .option('--document <file>', 'work on one document or JSON proposal, with no repository');
}

function withRubricOptions(command: Command): Command {
  return command
    .option('--rubric <file>', 'a rubric file, or code, adversarial, ui or document (default: rubrics/default.md)')
    .option('--check <command>', 'with a built-in rubric: a command to check with; repeats', repeated)
    .option('--setup <command>', 'with a built-in rubric: the command that installs dependencies')
    .option('--dir <path>', 'one folder of a monorepo: checks run there, and only it is writable')
    .addOption(
      new Option(
        '--sandbox <mode>',
        'auto finds or fetches a sandbox; only off runs agents without one (default: auto)',
      ).choices(['auto', 'required', 'off']),
    );
}

export function withRunOptions(command: Command): Command {
  return withAgentOptions(withWorkOptions(command))
    .option('--task-file <file>', 'read the task from a file')
    .option('--base <ref>', 'the commit to start from (default: HEAD); with --from, the branch that it is meant for')
    .option('--max-rounds <n>', 'from 1 to 20 (default: 3)', wholeNumber)
    .option('--if-failing', 'judge the base first, and end as unchanged if it passes')
    .option('--no-if-failing', 'undo that, where it is a default');
}

export function withReviewOptions(command: Command): Command {
  command
    .option('--task <text>', "what the change is meant to do (default: its commits' messages)")
    .option('--task-file <file>', 'read the task from a file')
    .option('--base <ref>', 'the branch that the change is meant for (default: the default branch)')
    .option('--fix', 'have a writer mend what is found, in one commit on top')
    .option('--max-rounds <n>', "with --fix: the writer's rounds (default: 3)", wholeNumber)
    .option('--repo <path|url>', 'the repository (default: this one)');
  return withAgentOptions(withRubricOptions(command));
}

export function withContinueOptions(command: Command): Command {
  command
    .option('--note <text>', 'a hint, or what else to do')
    .option('--as <name>', "who gives the note (default: git's user.email)")
    .option('--key <file>', "an SSH key to sign the note with (default: git's user.signingkey)")
    .option('--round <n>', 'the round to go on from (default: the delivered one, or else the best)', wholeNumber)
    .option('--max-rounds <n>', "the writer's further rounds", wholeNumber);
  const own = command.options.length;
  withAgentOptions(withRubricOptions(command));
  for (const option of command.options.slice(own))
    option.description = option.description.replace(/ \(default: .*\)$/, '');
  return command.addHelpText('after', '\nAn option that you leave out stays as the old loop had it.');
}

/** What every command that starts one loop takes. */
export function withLaunchOptions(command: Command): Command {
  return command
    .option('--id <id>', 'name the loop; the same id and input attaches to it')
    .option('--detach', 'return at once');
}

/** No option has a default here: a loop's input is compared as it was written. */
function withAgentOptions(command: Command): Command {
  return command
    .option('--review', 'have a reviewer judge, where a default says not to')
    .option('--no-review', 'with a built-in rubric: leave only the checks')
    .option('--branch <name>', 'the branch to deliver to (default: countersign/{id})')
    .option(
      '--unprotect <glob>',
      'let the writer change these paths freely, which implies --ship-it required; repeats',
      repeated,
    )
    .option('--allow-failing', 'let tests that fail on the base go on failing')
    .option('--no-allow-failing', 'undo that, where it is a default')
    .option(
      '--ship-it <mode>',
      'whether a person may ship any draft (allowed), has to ship a passing one (required), or is never asked (off) (default: allowed)',
    )
    .option('--writer <agent>', 'claude[:MODEL], claude-code[:MODEL], codex[:MODEL] or command:SHELL (default: claude)')
    .option(
      '--reviewer <agent>',
      'the same; it also judges the policy; repeat it for a panel (default: claude)',
      repeated,
    )
    .option('--writer-effort <level>', "low, medium, high, xhigh or max (default: the model's own)")
    .option('--reviewer-effort <level>', 'the same (default: high)')
    .option('--budget <usd>', 'for the whole loop (default: 10)', dollars)
    .option('--step-timeout <duration>', 'for one attempt of an agent (default: 30m)')
    .option('--wait-for <duration>', 'how long to wait for a person or a limit (default: 7d)')
    .option('--pr', 'open a pull request for the result')
    .option('--no-pr', 'undo that, where it is a default')
    .option('--notify <url>', 'a webhook, called when the loop ends or needs a person');
}

export function withActOptions(command: Command): Command {
  return command
    .option('--as <name>', "who acts (default: git's user.email)")
    .option('--key <file>', "an SSH key to sign with (default: git's user.signingkey)");
}

export function withRound(command: Command, description: string): Command {
  return command.option('--round <n>', description, wholeNumber);
}
