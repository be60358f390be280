import type { Command } from 'commander';
import { define } from '../define.js';
import { dollars, repeated, wholeNumber, withActOptions, withWorkOptions } from '../options.js';

export function rubricCommands(program: Command): void {
  withActOptions(define(program, 'init', 'write rubrics/default.md for this repository'))
    .option('--rubric <name>', 'the built-in rubric to start from (default: code)')
    .option('--dir <path>', 'write it for one folder of a monorepo')
    .option('--sign', 'make yourself its owner, with your SSH key');
  withWorkOptions(define(program, 'check', "run the rubric's checks once, with no agent")).option(
    '--ref <ref>',
    'check this commit, not the working tree',
  );

  const rubric = program.command('rubric').description('read or test a rubric, and decide on its edits');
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
  withActOptions(
    define(rubric, 'propose [file]', 'put the file to its owners as an edit, also where no worker has noticed it'),
  );
  for (const kind of ['approve', 'reject'] as const) {
    withActOptions(define(rubric, `${kind} [file]`, `${kind} the pending edit, for every loop that uses the rubric`))
      .option('--version <hash>', 'only if the edit is this version, as `rubric diff` showed it')
      .option('--against <hash>', 'only if the approved version is still this one')
      .option('--note <text>', 'why');
  }
}
