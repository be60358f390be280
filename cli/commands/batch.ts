import type { BatchOptions } from '../../client/api.js';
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
  const loops = await Promise.all(handles.map((handle) => handle.status()));
  terminal.result(loops, tableLines(loops));
  return EXIT.ok;
};
