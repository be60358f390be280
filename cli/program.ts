import { createRequire } from 'node:module';
import { Command } from 'commander';
import { wholeNumber, withActOptions, withLoopOptions, withRound, withWorkOptions } from './options.js';
import type { Action } from './terminal.js';

/** Declares a command. Its code is loaded only when it runs, which keeps `--help` and `check` quick. */
function define(
  parent: Command,
  usage: string,
  description: string,
  load: () => Promise<Action<never, never>>,
): Command {
  const command = parent
    .command(usage)
    .description(description)
    .option('--json', 'print one JSON value; progress goes to standard error');
  return command.action(async () => {
    const { json = false, ...options } = command.opts<{ json?: boolean }>();
    const [action, { Terminal }] = await Promise.all([load(), import('./terminal.js')]);
    const terminal = new Terminal(json);
    try {
      process.exitCode = await action(terminal, command.processedArgs as never, options as never);
    } finally {
      await terminal.close();
    }
  });
}

export function createProgram(): Command {
  const program = new Command('countersign')
    .description('Durable loops in which one agent writes, and judges that it cannot influence decide.')
    .version((createRequire(import.meta.url)('countersign/package.json') as { version: string }).version)
    .enablePositionalOptions()
    .exitOverride();
  loopCommands(program.commandsGroup('Loops:'));
  actCommands(program.commandsGroup('Acts:'));
  rubricCommands(program.commandsGroup('Rubrics:'));
  stackCommands(program.commandsGroup('This machine:'));
  return program;
}

function loopCommands(program: Command): void {
  const start = define(
    program,
    'run [task]',
    'start a loop, and follow it until it ends or needs a person',
    async () => (await import('./commands/run.js')).run,
  );
  withLoopOptions(start)
    .option('--id <id>', 'name the loop; the same id and input attaches to it')
    .option('--detach', 'return at once');
  define(
    program,
    'batch <file>',
    'start every loop of a YAML or JSON file, and follow them',
    async () => (await import('./commands/batch.js')).batch,
  ).option('--detach', 'return at once');
  define(program, 'wait <id...>', 'follow loops again', async () => (await import('./commands/wait.js')).wait);
  define(program, 'status <id>', 'show one loop', async () => (await import('./commands/status.js')).status);
  define(program, 'list', 'list loops, newest first', async () => (await import('./commands/list.js')).list)
    .option('--status <status>', 'only those with this status')
    .option('--needs-me', 'only those that wait for a person, and that you may act on')
    .option('--as <name>', "who you are, for --needs-me (default: git's user.email)")
    .option('--limit <n>', 'at most this many (default: 50; with --json, all)', wholeNumber)
    .option('--offset <n>', 'leave out this many first', wholeNumber);
  const picked = 'the round (default: the result, or else the latest)';
  withRound(
    define(
      program,
      'diff <id>',
      "print a draft's diff against the base",
      async () => (await import('./commands/diff.js')).diff,
    ),
    picked,
  ).option('--from <n>', "against this round's draft, not the base", wholeNumber);
  withRound(
    define(
      program,
      'log <id>',
      'print check output and transcripts',
      async () => (await import('./commands/log.js')).log,
    ),
    'only this round; 0 is the base',
  );
  withRound(
    define(
      program,
      'export <id> <dir>',
      'write a draft and its evidence out as files',
      async () => (await import('./commands/export.js')).exportTo,
    ),
    picked,
  );
  define(
    program,
    'split <id>',
    "print an escalated loop's smaller tasks as a batch file",
    async () => (await import('./commands/split.js')).split,
  );

  define(
    program,
    'report <id>',
    'print a Markdown account, fit for a pull request',
    async () => (await import('./commands/report.js')).report,
  ).option('--round <n>', picked, wholeNumber);
  define(
    program,
    'dashboard',
    'serve a page to look at loops and decide from',
    async () => (await import('./commands/dashboard.js')).dashboard,
  )
    .option('--port <n>', 'on loopback (default: any that is free)', wholeNumber)
    .option('--as <name>', "who acts (default: git's user.email)")
    .option('--key <file>', "an SSH key to sign with (default: git's user.signingkey)");

  const schedule = program.command('schedule').description('start loops at set times');
  const schedules = (): Promise<typeof import('./commands/schedule.js')> => import('./commands/schedule.js');
  withLoopOptions(
    define(schedule, 'add <name> [task]', 'add a schedule', async () => (await schedules()).add),
  ).requiredOption('--cron <expression>', 'when, in UTC unless it begins with CRON_TZ=ZONE');
  define(schedule, 'list', 'list the schedules', async () => (await schedules()).list);
  define(schedule, 'remove <name>', 'remove a schedule; its loops go on', async () => (await schedules()).remove);
}

function actCommands(program: Command): void {
  withRound(
    withActOptions(
      define(
        program,
        'ship <id...>',
        'deliver a draft, whatever stands against it',
        async () => (await import('./commands/ship.js')).ship,
      ),
    ),
    'the round (default: the last judged or, of an escalated loop, the best)',
  ).option('--note <text>', 'why; it goes into the commit message');
  withActOptions(
    define(
      program,
      'revise <id>',
      'send a draft that waits for ship back to the writer',
      async () => (await import('./commands/revise.js')).revise,
    ),
  ).requiredOption('--note <text>', 'what the writer is to change');
  withActOptions(
    define(
      program,
      'retry <id>',
      'end a wait for a limit, an error or evidence now',
      async () => (await import('./commands/retry.js')).retry,
    ),
  );
  define(program, 'cancel <id>', 'stop a loop', async () => (await import('./commands/cancel.js')).cancel);
}

function rubricCommands(program: Command): void {
  withActOptions(
    define(
      program,
      'init',
      'write rubrics/default.md for this repository',
      async () => (await import('./commands/init.js')).init,
    ),
  )
    .option('--rubric <name>', 'the built-in rubric to start from (default: code)')
    .option('--dir <path>', 'write it for one folder of a monorepo')
    .option('--sign', 'make yourself its owner, with your SSH key');
  withWorkOptions(
    define(
      program,
      'check',
      "run the rubric's checks once, with no stack and no model",
      async () => (await import('./commands/check.js')).check,
    ),
  ).option('--ref <ref>', 'check this commit, not the working tree');

  const rubric = program.command('rubric').description('read a rubric, and decide on its edits');
  const edits = (): Promise<typeof import('./commands/rubric.js')> => import('./commands/rubric.js');
  define(
    rubric,
    'show [file]',
    'print the rubric as it is parsed',
    async () => (await import('./commands/rubric-show.js')).show,
  );
  define(rubric, 'diff [file]', 'show the pending edit, and what it loosens', async () => (await edits()).diff);
  define(rubric, 'history [file]', 'list its versions', async () => (await edits()).history);
  withActOptions(define(rubric, 'propose [file]', "propose the file's content", async () => (await edits()).propose));
  for (const kind of ['approve', 'reject'] as const) {
    withActOptions(
      define(
        rubric,
        `${kind} [file]`,
        `${kind} the pending edit, for every loop that uses the rubric`,
        async () => (await edits())[kind],
      ),
    )
      .option('--version <hash>', 'only if the edit is this version, as `rubric diff` showed it')
      .option('--note <text>', 'why');
  }
}

function stackCommands(program: Command): void {
  define(
    program,
    'demo [name]',
    'run a demo: code (the default), ui or refund',
    async () => (await import('./commands/demo.js')).demo,
  ).option('--live', 'use Claude in place of the scripted replies');
  define(
    program,
    'doctor',
    'say what is missing on this machine',
    async () => (await import('./commands/doctor.js')).doctor,
  );
  define(
    program,
    'up',
    'start Temporal, Postgres and a worker in the background',
    async () => (await import('./commands/up.js')).up,
  );
  define(
    program,
    'down',
    'stop them; open loops go on at the next start',
    async () => (await import('./commands/down.js')).down,
  );
  define(program, 'worker', 'run a worker in the foreground', async () => (await import('./commands/worker.js')).worker)
    .option('--max-agents <n>', 'model calls at once (default: 100)', wholeNumber)
    .option('--max-checks <n>', 'checks at once (default: the number of cores)', wholeNumber)
    .option('--task-queue <name>', 'default: COUNTERSIGN_TASK_QUEUE, or countersign')
    .option('--metrics <ip:port>', 'serve Prometheus metrics there');
  define(
    program,
    'migrate',
    "bring the ledger's schema up to date",
    async () => (await import('./commands/migrate.js')).migrate,
  );
  define(
    program,
    'prune',
    'free workspaces, caches and the content of old loops',
    async () => (await import('./commands/prune.js')).prune,
  ).option('--older-than <duration>', 'loops that closed longer ago than this', '30d');
}
