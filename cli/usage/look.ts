import type { Command } from 'commander';
import { define } from '../define.js';
import { wholeNumber, withRound } from '../options.js';

export function lookCommands(program: Command): void {
  define(program, 'wait <id...>', 'follow loops until they end or need a person');
  define(program, 'status <id>', 'show how a loop stands, and what to type next');
  define(program, 'list', 'list loops, newest first')
    .option('--status <status>', 'only those with this status')
    .option('--needs-me', 'only those that wait for a person, and that you may act on')
    .option('--as <name>', "who you are, for --needs-me (default: git's user.email)")
    .option('--limit <n>', 'at most this many (default: 50; with --json, all)', wholeNumber)
    .option('--offset <n>', 'leave out this many first', wholeNumber);
  const picked = 'the round (default: the result, or else the latest)';
  withRound(define(program, 'diff <id>', 'print what a loop has changed'), picked).option(
    '--from <n>',
    "against this round's draft, not the base",
    wholeNumber,
  );
  withRound(
    define(program, 'log <id>', 'print what the checks and the agents said'),
    'only this round; 0 is the base',
  ).option('-f, --follow', 'go on as more comes, until the loop ends or needs a person; with --json, one entry a line');
  withRound(define(program, 'export <id> <dir>', 'write a draft and its evidence out as files'), picked);

  define(program, 'report <id>', 'print a Markdown account, fit for a pull request').option(
    '--round <n>',
    picked,
    wholeNumber,
  );
  define(program, 'dashboard', 'serve a page to look at loops and decide from')
    .option('--port <n>', 'on loopback (default: any that is free)', wholeNumber)
    .option('--as <name>', "who acts (default: git's user.email)")
    .option('--key <file>', "an SSH key to sign with (default: git's user.signingkey)");
}
