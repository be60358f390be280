import { relative } from 'node:path';
import { init as writeRubric, type InitOptions } from '../../client/init.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const init: Action<[], InitOptions> = async (terminal, _args, options) => {
  const made = await writeRubric(options, process.cwd());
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
};
