import type { Command } from 'commander';
import { define } from '../define.js';
import { dollars, wholeNumber } from '../options.js';

export function mergeCommands(program: Command): void {
  define(program, 'land <id...>', 'merge results, with the checks run on the combination')
    .option('--onto <branch>', 'the target (default: the branch that the loops began on)')
    .option('--update', 'also move the target to the result')
    .option('--no-repair', 'leave out what does not fit, and call no model')
    .option('--writer <agent>', "for repairs (default: the repaired loop's)")
    .option('--max-rounds <n>', 'for each repair (default: 3)', wholeNumber)
    .option('--budget <usd>', "for each repair (default: the repaired loop's)", dollars)
    .option('--branch <name>', 'the branch to make (default: countersign/{id})')
    .option('--id <id>', "the landing's id; the same id with the same loops attaches to it")
    .option('--detach', 'return at once');
  define(program, 'pr <id>', 'push a result, and open or update its pull request')
    .option('--onto <branch>', 'the branch to merge into (default: the one that the loop began on)')
    .option('--remote <name>', 'where to push (default: origin)')
    .option('--forge <name>', 'github, gitlab, gitea or forgejo (default: told from the address)');
  define(program, 'key', "print the public key that signs this installation's receipts");
  define(program, 'verify [ref]', 'in CI: succeed only if a commit has a receipt of its approval')
    .requiredOption('--signers <file>', 'the keys that may sign, one on a line, as `countersign key` prints them')
    .option('--rubric <file>', "only under this rubric's version")
    .option('--base <ref>', 'the branch since which all of the change must be judged (default: the default branch)')
    .option('--any-base', 'ask only whether its tree was ever approved')
    .option('--repo <path>', 'the repository (default: this one)');
}
