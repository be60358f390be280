import { type Command, InvalidArgumentError, Option } from 'commander';

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

function dollars(text: string): number {
  if (!/^\$?(\d+\.?\d*|\.\d+)$/.test(text)) throw new InvalidArgumentError('It must be a number of US dollars.');
  return Number(text.replace('$', ''));
}

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** What says which work is judged by which rubric. `run` and `check` share them. */
export function withWorkOptions(command: Command): Command {
  return command
    .option('--rubric <file>', 'a rubric file, or code, adversarial, ui or document (default: rubrics/default.md)')
    .option('--check <command>', 'with a built-in rubric: a command to check with; repeats', repeated)
    .option('--setup <command>', 'with a built-in rubric: the command that installs dependencies')
    .option('--repo <path|url>', 'the repository (default: this one)')
    .option('--dir <path>', 'one folder of a monorepo: checks run there, and only it is writable')
    .option('--document <file>', 'work on one document or JSON proposal, with no repository')
    .addOption(
      new Option('--sandbox <mode>', 'confine commands with bubblewrap (default: auto)').choices([
        'auto',
        'required',
        'off',
      ]),
    );
}

/** No option has a default here: a loop's input is compared as it was written. */
export function withLoopOptions(command: Command): Command {
  return withWorkOptions(command)
    .option('--task-file <file>', 'read the task from a file')
    .option('--no-review', 'with a built-in rubric: leave only the checks')
    .option('--base <ref>', 'the commit to start from (default: HEAD)')
    .option(
      '--unprotect <glob>',
      'let the writer change these paths freely, which implies --ship-it required; repeats',
      repeated,
    )
    .option('--allow-failing', 'let tests that fail on the base go on failing')
    .option('--max-rounds <n>', 'from 1 to 20 (default: 3)', wholeNumber)
    .option('--ship-it <mode>', 'allowed, required or off (default: allowed)')
    .option('--writer <agent>', 'claude[:MODEL], claude-code[:MODEL], codex[:MODEL] or command:SHELL (default: claude)')
    .option('--reviewer <agent>', 'the same; it also judges the policy (default: claude)')
    .option('--writer-effort <level>', "low, medium, high, xhigh or max (default: the model's own)")
    .option('--reviewer-effort <level>', 'the same (default: high)')
    .option('--budget <usd>', 'for the whole loop (default: 10)', dollars)
    .option('--step-timeout <duration>', 'for one attempt of an agent (default: 30m)')
    .option('--if-failing', 'judge the base first, and end as unchanged if it passes')
    .option('--wait-for <duration>', 'how long to wait for a person or a limit (default: 7d)')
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
