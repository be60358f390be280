import type { BatchOptions } from '../../client/api.js';
import { readLoop } from '../../client/loops.js';
import { attendMany } from '../attend.js';
import { EXIT } from '../exit.js';
import type { Detach } from '../launch.js';
import { tableLines } from '../render/table.js';
import type { Action } from '../terminal.js';

export const batch: Action<[string], BatchOptions & Detach> = async (terminal, [file], { detach, budget }) => {
  const handles = await (await terminal.library()).batch(file, { budget });
  if (!detach)
    return attendMany(
      terminal,
      handles.map(({ id }) => id),
    );
  const connection = await terminal.connection();
  const loops = await Promise.all(handles.map(({ id }) => readLoop(connection, id)));
  terminal.result(loops, tableLines(loops));
  return EXIT.ok;
};
