import { relative } from 'node:path';
import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import { define, inTerminal, interruptibly } from '../define.js';
import { EXIT } from '../exit.js';
import { withActOptions, withRubricOptions } from '../options.js';
import type { Line } from '../terminal.js';

export function gateCommands(program: CommandUnknownOpts): void {
  withActOptions(define(program, 'init', 'write rubrics/default.md for this repository'))
    .option('--rubric <name>', 'the built-in rubric to start from (default: code)')
    .option('--dir <path>', 'write it for one folder of a monorepo')
    .option('--sign', 'make yourself its owner, with your SSH key')
    .action(
      inTerminal(async (terminal, options) => {
        const { init } = await import('../../client/init.js');
        const made = await init(options, process.cwd());
        terminal.result(made, [
          `Wrote ${relative('.', made.path)}.`,
          ...(made.setup ? [`  setup: ${made.setup}`] : []),
          ...made.checks.map(({ name, run }) => `  check ${name}: ${run}`),
          ...made.owners.map(({ name }) => `  owner: ${name}, who signs`),
          ...made.notes,
          '',
          'Read it and make it yours, then try its checks with: countersign check',
        ]);
        return EXIT.ok;
      }),
    );

  withRubricOptions(define(program, 'check', "run the rubric's checks once, with no agent"))
    .option('--repo <path|url>', 'the repository (default: this one)')
    .option('--document <file>', 'work on one document or JSON proposal, with no repository')
    .option('--ref <ref>', 'check this commit, not the working tree')
    .action(
      inTerminal(async (terminal, options) => {
        const { check } = await import('../../client/check.js');
        const here = { env: process.env, cwd: process.cwd(), progress: (text: string) => terminal.warn(text) };
        const report = await interruptibly((signal) => check(options, { ...here, signal }));
        for (const warning of report.warnings) terminal.warn(`warning: ${warning}`);

        const failed = (name: string, problem: string | null, output: string): Line[] => [
          [['red', `✗ ${name}: ${problem}`]],
          output.trimEnd(),
        ];
        terminal.result(report, [
          ...(report.setup ? failed('setup', report.setup.problem, report.setup.output) : []),
          ...report.checks.flatMap(({ name, passed, problem, output }): Line[] =>
            passed ? [[['green', `✓ ${name}`]]] : failed(name, problem, output),
          ),
          `SCORE=${report.score?.toFixed(1) ?? 'null'} THRESHOLD=${report.threshold.toFixed(1)} GATE=${report.gate}`,
          `GAPS=${JSON.stringify(report.gaps)}`,
        ]);
        return report.gate === 'passed' ? EXIT.ok : EXIT.no;
      }),
    );
}
