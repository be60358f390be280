import type { Command } from 'commander';
import { define } from '../define.js';
import { withActOptions, withRound } from '../options.js';

export function answerCommands(program: Command): void {
  withRound(
    withActOptions(define(program, 'ship <id...>', 'accept a draft, even if the judges have not')),
    'the round (default: the last judged or, of an escalated loop, the best)',
  )
    .option('--if-approved', 'refuse, where the loop would end as overridden')
    .option('--note <text>', 'why; it goes into the commit message')
    .option('-m, --message <text>', "the commit's subject and body, in place of the writer's summary");
  withActOptions(define(program, 'allow <id>', 'permit the change to a manifest or to settings that a loop waits on'))
    .option('--draft <hash>', 'only if the waiting draft has this full hash')
    .option('--note <text>', 'why');
  withActOptions(define(program, 'revise <id>', 'send the writer a note, or answer its question')).requiredOption(
    '--note <text>',
    'what the writer is to change, or the answer',
  );
  withActOptions(define(program, 'retry <id>', 'try a failed step or failed checks again'));
  define(program, 'cancel <id>', 'stop a loop or a landing').option(
    '--as <name>',
    "who acts (default: git's user.email)",
  );
}
