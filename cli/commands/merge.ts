import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import { short } from '../../lib/common/text.js';
import { FORGES } from '../../lib/shipping/forges/types.js';
import { define, inTerminal } from '../define.js';
import { EXIT } from '../exit.js';
import { dollars, oneOf, wholeNumber } from '../options.js';
import { landingLines } from '../render/landing.js';
import type { Line } from '../terminal.js';

export function mergeCommands(program: CommandUnknownOpts): void {
  define(program, 'land', 'merge approved work, with the tests run on the result')
    .argument('[id...]')
    .option('--all', 'every approved result of this repository that its target lacks, oldest first')
    .option('--repo <path>', 'with --all: the repository (default: this one)')
    .option('--onto <branch>', 'the target (default: the branch that the loops began on)')
    .option('--update', 'also move the target to the result')
    .option('--no-repair', 'leave out what does not fit, and call no model')
    .option('--writer <agent>', "for repairs (default: the repaired loop's)")
    .option('--max-rounds <n>', 'for each repair (default: 3)', wholeNumber)
    .option('--budget <usd>', "for each repair (default: the repaired loop's)", dollars)
    .option('--branch <name>', 'the branch to make (default: countersign/{id})')
    .option('--id <id>', "the landing's id; the same id with the same loops attaches to it")
    .option('--detach', 'return at once')
    .action(
      inTerminal(async (terminal, ids, options) => {
        const landing = await (await terminal.library()).land(ids, { ...options, detach: true });
        if (!options.detach && landing.results.length > 0)
          return (await import('../attend.js')).followLanding(terminal, landing.id);
        terminal.result(landing, landingLines(landing));
        return EXIT.ok;
      }),
    );

  define(program, 'pr', 'push approved work, and open or update its pull request')
    .argument('<id>')
    .option('--onto <branch>', 'the branch to merge into (default: the one that the loop began on)')
    .option('--remote <name>', "where to push (default: git's push remote, or origin)")
    .option('--forge <name>', 'github, gitlab, gitea or forgejo (default: told from the address)', oneOf(FORGES))
    .option('--refresh', "take in the branch's new commits, merge the target, and have a loop repair what fails")
    .option('--watch', 'do that, and answer comments and failed CI, until it is merged or closed (GitHub)')
    .option('--writer <agent>', "for follow-ups (default: the loop's)")
    .option('--max-rounds <n>', "for each follow-up (default: the loop's)", wholeNumber)
    .option('--budget <usd>', "for the refresh, or for all of the watch (default: the loop's)", dollars)
    .option('--detach', 'with --refresh: return at once')
    .action(
      inTerminal(async (terminal, id, options) => {
        const result = await (await terminal.library()).get(id).pr({ ...options, detach: true });
        const { url, loop } = result;
        if (options.watch)
          terminal.progress(`It is watched until it is merged or closed. \`countersign cancel ${id}\` stops that.`);
        if (loop === null) terminal.progress('Neither its branch nor its target has moved.');
        if (loop)
          return (await import('../attend.js')).afterStart(terminal, loop.id, options.detach, (now) => ({
            url,
            loop: now,
          }));
        terminal.result(result, [url]);
        return EXIT.ok;
      }),
    );
}

export function receiptCommands(program: CommandUnknownOpts): void {
  define(program, 'key', "print the public key that signs this installation's receipts").action(
    inTerminal(async (terminal) => {
      const result = await (await terminal.library()).key();
      terminal.result(result, [result.line]);
      return EXIT.ok;
    }),
  );

  define(program, 'verify', 'in CI: succeed only if a commit has a receipt of its approval')
    .argument('[ref]')
    .requiredOption('--signers <file>', 'the keys that may sign, one on a line, as `countersign key` prints them')
    .option('--rubric <file>', "only under this rubric's version")
    .option('--base <ref>', 'the branch since which all of the change must be judged (default: the default branch)')
    .option('--any-base', 'ask only whether its tree was ever approved')
    .option('--repo <path>', 'the repository (default: this one)')
    .action(
      inTerminal(async (terminal, ref, options) => {
        const result = await (await terminal.library()).verify({ ...options, ref });
        const { commit, receipt, reasons } = result;
        if (!receipt) {
          const heading: Line = [['red', `${short(commit)} is not verified.`]];
          terminal.result(result, [heading, ...reasons.map((reason) => `  ${reason}`)]);
          return EXIT.no;
        }
        const { id, base, rubric } = receipt.predicate;
        const under = rubric === null ? 'several rubrics' : `the rubric version ${short(rubric)}`;
        const claim = `  ${id} approved its tree under ${under}, as a change to ${short(base)}.`;
        terminal.result(result, [[['green', `${short(commit)} is verified.`]], claim]);
        return EXIT.ok;
      }),
    );
}
