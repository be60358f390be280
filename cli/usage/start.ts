import type { Command } from 'commander';
import { define } from '../define.js';
import { dollars, withContinueOptions, withLaunchOptions, withReviewOptions, withRunOptions } from '../options.js';

export function startCommands(program: Command): void {
  const start = define(
    program,
    'run [task]',
    'have an agent do a task, until the judges approve or a person is needed',
  );
  withLaunchOptions(withRunOptions(start)).option(
    '--from <ref>',
    "start from a draft: a branch or commit, . for the working tree, or a loop's id",
  );
  withLaunchOptions(
    withReviewOptions(define(program, 'review [ref]', 'have a branch, a commit or your working tree judged')),
  );
  withLaunchOptions(
    withContinueOptions(define(program, 'continue <id>', 'give a loop more rounds, or ask it for more')),
  );
  define(program, 'batch <file>', 'run every task of a YAML or JSON file')
    .option('--budget <usd>', 'for all of its loops together', dollars)
    .option('--detach', 'return at once');
  define(program, 'plan [task]', 'have an agent break a task into steps, as a file for batch')
    .option('--task-file <file>', 'read the task from a file')
    .option('--repo <path>', 'a path or a git URL (default: this repository)')
    .option('--base <ref>', 'the commit to read (default: HEAD)')
    .option('--dir <path>', 'one folder of a monorepo')
    .option('--rubric <file>', 'as for run')
    .option('--writer <agent>', 'the agent that plans, and that the file names for its steps')
    .option('--writer-effort <level>', 'as for run')
    .option('--budget <usd>', 'for the planning (default: 10)', dollars)
    .option('--step-timeout <duration>', 'for one attempt of the agent (default: 30m)')
    .option('--sandbox <mode>', 'auto (the default), required or off');
  define(program, 'split <id>', 'print what an escalated loop has left, as a file for batch').option(
    '--from-base',
    'start them from the base, not from the best draft',
  );

  const schedule = program.command('schedule').description('run a task at set times');
  withRunOptions(define(schedule, 'add <name> [task]', 'add a schedule')).requiredOption(
    '--cron <expression>',
    'when, in UTC unless it begins with CRON_TZ=ZONE',
  );
  define(schedule, 'list', 'list the schedules');
  define(schedule, 'remove <name>', 'remove a schedule; its loops go on');
}
