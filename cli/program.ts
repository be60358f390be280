import { createRequire } from 'node:module';
import { Command } from 'commander';
import {
  dollars,
  repeated,
  wholeNumber,
  withActOptions,
  withContinueOptions,
  withLaunchOptions,
  withReviewOptions,
  withRound,
  withRunOptions,
  withWorkOptions,
} from './options.js';
import { type Action, Terminal } from './terminal.js';

/**
 * Declares a command. Its code is the export of its own name from the file in commands/ that is named after it, or
 * after its group. That is loaded only when it runs, which keeps `--help` and `check` quick.
 */
function define(parent: Command, usage: string, description: string, file?: string): Command {
  const command = parent
    .command(usage)
    .description(description)
    .option('--json', 'print one JSON value; progress goes to standard error');
  return command.action(async () => {
    const { json = false, ...options } = command.opts<{ json?: boolean }>();
    const name = file ?? (parent.parent ? parent : command).name();
    const action = ((await import(`./commands/${name}.js`)) as Record<string, Action<unknown>>)[command.name()];
    if (!action) throw new Error(`commands/${name} does not export ${command.name()}.`);
    const terminal = new Terminal(json);
    try {
      process.exitCode = await action(terminal, command.processedArgs, options);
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
  mergeCommands(program.commandsGroup('Merging:'));
  rubricCommands(program.commandsGroup('Rubrics:'));
  stackCommands(program.commandsGroup('This machine:'));
  return program;
}

function loopCommands(program: Command): void {
  const start = define(program, 'run [task]', 'start a loop, and follow it until it ends or needs a person');
  withLaunchOptions(withRunOptions(start)).option(
    '--from <ref>',
    "start from a draft: a branch or commit, . for the working tree, or a loop's id",
  );
  withLaunchOptions(withReviewOptions(define(program, 'review [ref]', 'judge a branch, a commit or the working tree')));
  withLaunchOptions(withContinueOptions(define(program, 'continue <id>', "go on from a loop's draft, in a new loop")));
  define(program, 'batch <file>', 'start every loop of a YAML or JSON file, and follow them')
    .option('--budget <usd>', 'for all of its loops together', dollars)
    .option('--detach', 'return at once');
  define(program, 'wait <id...>', 'follow loops again');
  define(program, 'status <id>', 'show one loop');
  define(program, 'list', 'list loops, newest first')
    .option('--status <status>', 'only those with this status')
    .option('--needs-me', 'only those that wait for a person, and that you may act on')
    .option('--as <name>', "who you are, for --needs-me (default: git's user.email)")
    .option('--limit <n>', 'at most this many (default: 50; with --json, all)', wholeNumber)
    .option('--offset <n>', 'leave out this many first', wholeNumber);
  const picked = 'the round (default: the result, or else the latest)';
  withRound(define(program, 'diff <id>', "print a draft's diff against the base"), picked).option(
    '--from <n>',
    "against this round's draft, not the base",
    wholeNumber,
  );
  withRound(define(program, 'log <id>', 'print check output and transcripts'), 'only this round; 0 is the base').option(
    '-f, --follow',
    'go on as more comes, until the loop ends or needs a person; with --json, one entry a line',
  );
  withRound(define(program, 'export <id> <dir>', 'write a draft and its evidence out as files'), picked);
  define(program, 'split <id>', "print an escalated loop's smaller tasks as a batch file").option(
    '--from-base',
    'start them from the base, not from the best draft',
  );

  define(program, 'report <id>', 'print a Markdown account, fit for a pull request').option(
    '--round <n>',
    picked,
    wholeNumber,
  );
  define(program, 'dashboard', 'serve a page to look at loops and decide from')
    .option('--port <n>', 'on loopback (default: any that is free)', wholeNumber)
    .option('--as <name>', "who acts (default: git's user.email)")
    .option('--key <file>', "an SSH key to sign with (default: git's user.signingkey)");

  const schedule = program.command('schedule').description('start loops at set times');
  withRunOptions(define(schedule, 'add <name> [task]', 'add a schedule')).requiredOption(
    '--cron <expression>',
    'when, in UTC unless it begins with CRON_TZ=ZONE',
  );
  define(schedule, 'list', 'list the schedules');
  define(schedule, 'remove <name>', 'remove a schedule; its loops go on');
}

function actCommands(program: Command): void {
  withRound(
    withActOptions(define(program, 'ship <id...>', 'deliver a draft, whatever stands against it')),
    'the round (default: the last judged or, of an escalated loop, the best)',
  )
    .option('--if-approved', 'refuse, where the loop would end as overridden')
    .option('--note <text>', 'why; it goes into the commit message')
    .option('-m, --message <text>', "the commit's subject and body, in place of the writer's summary");
  withActOptions(define(program, 'allow <id>', 'grant the guarded changes that a loop waits on'))
    .option('--draft <hash>', 'only if the write has this full hash')
    .option('--note <text>', 'why');
  withActOptions(
    define(program, 'revise <id>', 'give the writer a note, while it runs or when it waits, or answer its question'),
  ).requiredOption('--note <text>', 'what the writer is to change, or the answer');
  withActOptions(
    define(program, 'retry <id>', 'run a failed gate again, or end a wait for a limit, an error or evidence'),
  );
  define(program, 'cancel <id>', 'stop a loop or a landing').option(
    '--as <name>',
    "who acts (default: git's user.email)",
  );
}

function mergeCommands(program: Command): void {
  define(program, 'plan [task]', 'have an agent propose steps, and print them as a batch file')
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
  define(program, 'land <id...>', 'merge approved results in order, with the gate run on the combination')
    .option('--onto <branch>', 'the target (default: the branch that the loops began on)')
    .option('--update', 'also move the target to the result')
    .option('--no-repair', 'leave out what does not fit, and call no model')
    .option('--writer <agent>', "for repairs (default: the repaired loop's)")
    .option('--max-rounds <n>', 'for each repair (default: 3)', wholeNumber)
    .option('--budget <usd>', "for each repair (default: the repaired loop's)", dollars)
    .option('--branch <name>', 'the branch to make (default: countersign/{id})')
    .option('--id <id>', "the landing's id; the same id with the same loops attaches to it")
    .option('--detach', 'return at once');
  define(program, 'pr <id>', "push a loop's or a landing's result, and open or update its pull request")
    .option('--onto <branch>', 'the branch to merge into (default: the one that the loop began on)')
    .option('--remote <name>', 'where to push (default: origin)')
    .option('--forge <name>', 'github, gitlab, gitea or forgejo (default: told from the address)');
  define(program, 'key', "print the public key that signs this installation's receipts");
  define(program, 'verify [ref]', "succeed only if a receipt says that the commit's tree was approved")
    .requiredOption('--signers <file>', 'the keys that may sign, one on a line, as `countersign key` prints them')
    .option('--rubric <file>', "only under this rubric's version")
    .option('--base <ref>', 'only if all of the change since this branch was judged')
    .option('--repo <path>', 'the repository (default: this one)');
}

function rubricCommands(program: Command): void {
  withActOptions(define(program, 'init', 'write rubrics/default.md for this repository'))
    .option('--rubric <name>', 'the built-in rubric to start from (default: code)')
    .option('--dir <path>', 'write it for one folder of a monorepo')
    .option('--sign', 'make yourself its owner, with your SSH key');
  withWorkOptions(define(program, 'check', "run the rubric's checks once, with no stack and no model")).option(
    '--ref <ref>',
    'check this commit, not the working tree',
  );

  const rubric = program.command('rubric').description('read a rubric, and decide on its edits');
  define(rubric, 'show [file]', 'print the rubric as it is parsed', 'rubric-show');
  define(rubric, 'diff [file]', 'show the pending edit, and what it loosens');
  define(rubric, 'test [file]', 'judge known drafts under it, and count the wrong results', 'rubric-test')
    .option('--cases <file>', "a cases file, or starter for the built-in set (default: the rubric's recent drafts)")
    .option('--last <n>', 'how many recent drafts (default: 40)', wholeNumber)
    .option('--reviewer <agent>', "in place of the rubric's or the loops' own; repeat it for a panel", repeated)
    .option('--reviewer-effort <level>', 'as for run')
    .option('--repeat <n>', 'judge each case this often, to see which verdicts flip', wholeNumber)
    .option('--budget <usd>', 'for this run; another goes on where it stopped (default: 10)', dollars)
    .option('--fresh', 'take nothing from a run that did not finish')
    .option('--repo <path|url>', "the repository of a cases file's refs (default: this one)")
    .option('--dir <path>', 'one folder of it')
    .option('--check <command>', 'with a cases file and a built-in rubric: as for run; repeats', repeated)
    .option('--setup <command>', 'the same')
    .option('--allow-failing', 'with a cases file: let tests that fail on a base go on failing')
    .option('--step-timeout <duration>', 'for one attempt of a reviewer (default: 30m)')
    .option('--sandbox <mode>', 'auto (the default), required or off');
  define(rubric, 'history [file]', 'list its versions');
  withActOptions(define(rubric, 'propose [file]', "propose the file's content"));
  for (const kind of ['approve', 'reject'] as const) {
    withActOptions(define(rubric, `${kind} [file]`, `${kind} the pending edit, for every loop that uses the rubric`))
      .option('--version <hash>', 'only if the edit is this version, as `rubric diff` showed it')
      .option('--against <hash>', 'only if the approved version is still this one')
      .option('--note <text>', 'why');
  }
}

function stackCommands(program: Command): void {
  define(program, 'demo [name]', 'run a demo: code (the default), review, ui or refund').option(
    '--live',
    'use Claude in place of the scripted replies',
  );
  define(program, 'doctor', 'say what is missing on this machine')
    .option('--live', "also send each role's first request with your key, for about two cents")
    .option('--writer <agent>', 'with --live: claude[:MODEL]')
    .option('--reviewer <agent>', 'the same; repeats', repeated)
    .option('--writer-effort <level>', 'with --live: as for run')
    .option('--reviewer-effort <level>', 'the same');
  define(program, 'up', 'start Temporal, Postgres and a worker in the background');
  define(program, 'down', 'stop them; open loops go on at the next start');
  define(program, 'worker', 'run a worker in the foreground')
    .option('--max-agents <n>', 'model calls at once (default: 100)', wholeNumber)
    .option('--max-checks <n>', 'checks at once (default: the number of cores)', wholeNumber)
    .option('--task-queue <name>', 'default: COUNTERSIGN_TASK_QUEUE, or countersign')
    .option('--metrics <ip:port>', 'serve Prometheus metrics there');
  define(program, 'migrate', "bring the ledger's schema up to date");
  define(program, 'prune', 'free workspaces, caches and the content of old loops').option(
    '--older-than <duration>',
    'loops that closed longer ago than this',
    '30d',
  );
}
