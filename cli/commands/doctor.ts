import type { Diagnosis, DoctorOptions } from '../../client/api.js';
import { EXIT } from '../exit.js';
import type { Action, Style } from '../terminal.js';

const MARKS: Record<Diagnosis['state'], [Style, string]> = {
  ok: ['green', '✓'],
  limited: ['yellow', '!'],
  missing: ['red', '✗'],
};

export const doctor: Action<[], DoctorOptions> = async (terminal, _args, options) => {
  const report = await (await terminal.library()).doctor(options);
  terminal.result(
    report,
    report.checks.map(({ name, state, detail }) => [MARKS[state], ` ${name.padEnd(12)} ${detail}`]),
  );
  return report.ok ? EXIT.ok : EXIT.failed;
};
