import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import type { Diagnosis } from '../../client/api.js';
import { InputError } from '../../lib/common/errors.js';
import { plural } from '../../lib/common/text.js';
import { define, inTerminal } from '../define.js';
import { EXIT } from '../exit.js';
import { effort, repeated, wholeNumber } from '../options.js';
import { branchLines } from '../render/landing.js';
import type { Style } from '../terminal.js';

const MARKS: Record<Diagnosis['state'], [Style, string]> = {
  ok: ['green', '✓'],
  limited: ['yellow', '!'],
  missing: ['red', '✗'],
};

export function machineCommands(program: CommandUnknownOpts): void {
  define(program, 'demo', 'run a demo: code (the default), review, ui or refund')
    .argument('[name]')
    .option('--live', 'use Claude in place of the scripted replies')
    .action(
      inTerminal(async (terminal, name, { live }) => (await import('../demo/play.js')).playDemo(terminal, name, live)),
    );

  define(program, 'doctor', 'say what is missing on this machine')
    .option('--live', "also send each role's first request with your key, for about two cents")
    .option('--writer <agent>', 'with --live: claude[:MODEL]')
    .option('--reviewer <agent>', 'the same; repeats', repeated)
    .option('--writer-effort <level>', 'with --live: as for run', effort)
    .option('--reviewer-effort <level>', 'the same', effort)
    .action(
      inTerminal(async (terminal, options) => {
        const report = await (await terminal.library()).doctor(options);
        terminal.result(
          report,
          report.checks.map(({ name, state, detail }) => [MARKS[state], ` ${name.padEnd(12)} ${detail}`]),
        );
        return report.ok ? EXIT.ok : EXIT.failed;
      }),
    );

  define(program, 'up', 'start Temporal, Postgres and a worker in the background').action(
    inTerminal(async (terminal) => {
      const { up } = await import('../../client/stack.js');
      const stack = await up(await terminal.connection());
      const where =
        stack.worker.pid === null
          ? 'Nothing was started: your settings name a Temporal and a Postgres of your own.'
          : 'The stack runs until `countersign down`.';
      terminal.result(stack, [
        `Temporal: ${stack.temporal.address}`,
        ...(stack.ui.url ? [`Its UI:   ${stack.ui.url}`] : []),
        where,
      ]);
      return EXIT.ok;
    }),
  );

  define(program, 'down', 'stop them; open loops go on at the next start').action(
    inTerminal(async (terminal) => {
      const { down } = await import('../../client/down.js');
      const stopped = await down(process.env);
      terminal.result({ stopped }, [
        stopped ? 'The stack has stopped. Open loops go on when it next starts.' : 'Nothing was running.',
      ]);
      return EXIT.ok;
    }),
  );

  define(program, 'worker', 'run a worker in the foreground')
    .option('--max-agents <n>', 'model calls at once (default: 100)', wholeNumber)
    .option('--max-checks <n>', 'checks at once (default: the number of cores, at least 3)', wholeNumber)
    .option('--task-queue <name>', 'default: COUNTERSIGN_TASK_QUEUE, or countersign')
    .option('--metrics <ip:port>', 'serve Prometheus metrics there')
    .action(
      inTerminal(async (terminal, { taskQueue, ...options }) => {
        const { runWorker } = await import('../../workers/run.js');
        if (options.maxAgents === 0 || options.maxChecks === 0)
          throw new InputError('--max-agents and --max-checks must be 1 or more.');
        const env = taskQueue === undefined ? process.env : { ...process.env, COUNTERSIGN_TASK_QUEUE: taskQueue };
        return runWorker(env, { ...options, onReady: () => terminal.result({ pid: process.pid }, []) }).catch(
          (error: unknown) => {
            // Temporal's native runtime would keep the process alive, deaf to SIGTERM, after the error has been printed.
            setTimeout(() => process.exit(), 200).unref();
            throw error;
          },
        );
      }),
    );

  define(program, 'migrate', "bring the ledger's schema up to date").action(
    inTerminal(async (terminal) => {
      const { migrateLedger } = await import('../../client/stack.js');
      const migrated = await migrateLedger(await terminal.connection());
      terminal.result({ applied: migrated }, [
        ...migrated.map((name) => `Applied ${name}.`),
        "The ledger's schema is up to date.",
      ]);
      return EXIT.ok;
    }),
  );

  define(program, 'prune', 'free workspaces, caches and the content of old loops')
    .option('--older-than <duration>', 'loops that closed longer ago than this', '30d')
    .option('--branches', "also delete Countersign's own branches whose result has landed, at any age")
    .action(
      inTerminal(async (terminal, { olderThan, branches }) => {
        const { prune } = await import('../../client/stack.js');
        const pruned = await prune(await terminal.connection(), olderThan);
        const freed = [
          `the content of ${plural(pruned.loops, 'closed loop')}`,
          plural(pruned.cached, 'cached tree'),
          plural(pruned.workspaces, 'abandoned workspace'),
        ];
        const ofBranches =
          branches &&
          (await (await import('../../client/prune-branches.js')).pruneBranches(await terminal.connection()));
        terminal.result({ ...pruned, ...ofBranches }, [
          `Freed ${freed.join(', ')}.`,
          ...(ofBranches ? branchLines(ofBranches) : []),
        ]);
        return EXIT.ok;
      }),
    );
}
