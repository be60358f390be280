import { up as start } from '../../client/stack.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const up: Action<[]> = async (terminal) => {
  const stack = await start(await terminal.connection());
  const where =
    stack.worker.pid === null
      ? 'Nothing was started: your settings name a Temporal and a Postgres of your own.'
      : 'The stack runs until `countersign down`.';
  terminal.result(stack, [
    `Temporal: ${stack.temporal.address}`,
    ...(stack.ui.url ? [`Its UI:   ${stack.ui.url}`] : []),
    where,
  ]);
  return EXIT.ok;
};
