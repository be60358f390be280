import { relative } from 'node:path';
import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import type { ChangeOptions, ChangeReport } from '../../client/check-change.js';
import type { CheckReport } from '../../client/check.js';
import { clip, plural } from '../../lib/common/text.js';
import { define, inTerminal, interruptibly } from '../define.js';
import { EXIT } from '../exit.js';
import { withActOptions, withRubricOptions } from '../options.js';
import type { Line, Terminal } from '../terminal.js';

export function gateCommands(program: CommandUnknownOpts): void {
  withActOptions(define(program, 'init', 'write rubrics/default.md for this repository'))
    .option('--rubric <name>', 'the built-in rubric to start from (default: code)')
    .option('--dir <path>', 'write it for one folder of a monorepo')
    .option('--sign', 'make yourself its owner, with your SSH key')
    .option('--no-run', 'do not run the set-up and the checks that it finds')
    .action(
      inTerminal(async (terminal, options) => {
        const { init, tryRubric } = await import('../../client/init.js');
        const made = await init(options, process.cwd());
        const shown = (label: string, command: string): string => `  ${label}: ${command.replaceAll('\n', '\n    ')}`;
        if (!terminal.json)
          terminal.progress(
            `Wrote ${relative('.', made.path)}.`,
            ...(made.setup ? [shown('setup', made.setup)] : []),
            ...made.checks.map(({ name, run }) => shown(`check ${name}`, run)),
            ...made.owners.map(({ name }) => `  owner: ${name}, who signs`),
            ...made.notes,
          );

        const runs = options.run && made.checks.length > 0;
        if (runs && !terminal.json) terminal.progress('', 'Running them once, on a copy. Ctrl-C skips that.');
        const tried = runs
          ? await interruptibly((signal) => tryRubric(made.path, options, { ...hereOf(terminal), signal }))
          : null;
        terminal.result({ ...made, tried }, [
          ...(tried ? triedLines(tried) : []),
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
    .option('--base <branch>', "hold it to this target's rubric and tests, as the gate of a review does")
    .action(
      inTerminal(async (terminal, { base, ...options }) => {
        if (base !== undefined) return checkAgainst(terminal, { ...options, base });
        const { check } = await import('../../client/check.js');
        const report = await interruptibly((signal) => check(options, { ...hereOf(terminal), signal }));
        return showCheck(terminal, report);
      }),
    );
}

async function checkAgainst(terminal: Terminal, options: ChangeOptions): Promise<number> {
  const { checkChange } = await import('../../client/check-change.js');
  const report = await interruptibly((signal) => checkChange(options, { ...hereOf(terminal), signal }));
  return showCheck(terminal, report, [
    ...report.shownBy.map((id) => `Shows the change: ${id}`),
    ...report.notCovered.map((gap): Line => [['yellow', gap]]),
  ]);
}

const EXIT_OF_GATE = { passed: EXIT.ok, failed: EXIT.no, undecided: EXIT.waiting };

function showCheck(terminal: Terminal, report: CheckReport | ChangeReport, remarks: Line[] = []): number {
  for (const warning of report.warnings) terminal.warn(`warning: ${warning}`);
  terminal.result(report, [
    ...(report.setup ? failed('setup', report.setup.problem, report.setup.output) : []),
    ...report.checks.flatMap(({ name, passed, problem, output }): Line[] =>
      passed ? [[['green', `✓ ${name}`]]] : failed(name, problem, output),
    ),
    ...remarks,
    `SCORE=${report.score?.toFixed(1) ?? 'null'} THRESHOLD=${report.threshold.toFixed(1)} GATE=${report.gate}`,
    `GAPS=${JSON.stringify(report.gaps)}`,
  ]);
  return EXIT_OF_GATE[report.gate];
}

function hereOf(terminal: Terminal): { env: NodeJS.ProcessEnv; cwd: string; progress: (text: string) => void } {
  return { env: process.env, cwd: process.cwd(), progress: (text) => terminal.warn(text) };
}

function failed(name: string, problem: string | null, output: string): Line[] {
  return [[['red', `✗ ${name}: ${problem}`]], output.trimEnd()];
}

const SHOWN_CHARS = 1500;

/** What works of a rubric that `init` has written. */
function triedLines(tried: CheckReport | { problem: string }): Line[] {
  if ('problem' in tried) return [[['red', '✗ The checks could not be run.']], clip(tried.problem, SHOWN_CHARS)];
  const { setup, checks, gaps, warnings } = tried;
  const isShown = (gap: string): boolean =>
    gap.startsWith('setup: ') || checks.some(({ name, passed }) => !passed && gap.startsWith(`${name}: `));
  return [
    ...(setup ? failed('setup', setup.problem, clip(setup.output, SHOWN_CHARS)) : []),
    ...checks.flatMap(({ name, passed, problem, output, tests }): Line[] =>
      passed
        ? [[['green', `✓ ${name}${tests ? `: ${plural(tests.passed, 'test')} passed` : ''}`]]]
        : failed(name, problem, clip(output, SHOWN_CHARS)),
    ),
    ...[...gaps.filter((gap) => !isShown(gap)), ...warnings].map((text): Line => [['yellow', text]]),
  ];
}
