import type { Command } from 'commander';
import { define } from '../define.js';
import { repeated, wholeNumber } from '../options.js';

export function machineCommands(program: Command): void {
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
