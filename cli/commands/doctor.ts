import { type Diagnosis, doctor as examine } from '../../client/doctor.js';
import { EXIT } from '../exit.js';
import type { Action, Style } from '../terminal.js';

const MARKS: Record<Diagnosis['state'], [Style, string]> = {
  ok: ['green', '✓'],
  limited: ['yellow', '!'],
  missing: ['red', '✗'],
};

export const doctor: Action<[]> = async (terminal) => {
  const checks = await examine(await terminal.connection());
  const ok = checks.every(({ state }) => state !== 'missing');
  terminal.result(
    { ok, checks },
    checks.map(({ name, state, detail }) => [MARKS[state], ` ${name.padEnd(12)} ${detail}`]),
  );
  return ok ? EXIT.ok : EXIT.failed;
};
