import { check as runChecks, type CheckOptions } from '../../client/check.js';
import { EXIT } from '../exit.js';
import { interruptibly } from '../interrupt.js';
import type { Action, Line } from '../terminal.js';

export const check: Action<[], CheckOptions> = async (terminal, _args, options) => {
  const here = { env: process.env, cwd: process.cwd(), progress: (text: string) => terminal.warn(text) };
  const report = await interruptibly((signal) => runChecks(options, { ...here, signal }));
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
};
