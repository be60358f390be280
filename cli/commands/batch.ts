import { attendMany } from '../attend.js';
import { EXIT } from '../exit.js';
import { tableLines } from '../render/table.js';
import type { Action } from '../terminal.js';

export const batch: Action<[string], { detach?: boolean }> = async (terminal, [file], { detach }) => {
  const handles = await (await terminal.library()).batch(file);
  if (!detach)
    return attendMany(
      terminal,
      handles.map(({ id }) => id),
    );
  const loops = await Promise.all(handles.map((handle) => handle.status()));
  terminal.result(loops, tableLines(loops));
  return EXIT.ok;
};
