import { attend } from '../attend.js';
import { EXIT } from '../exit.js';
import { outcomeLines } from '../render/loop.js';
import { type LoopFlags, startOptionsOf } from '../task.js';
import type { Action } from '../terminal.js';

export const run: Action<[string?], LoopFlags & { detach?: boolean }> = async (
  terminal,
  [task],
  { detach, ...flags },
) => {
  const handle = await (await terminal.library()).start(await startOptionsOf(task, flags));
  if (!detach) return attend(terminal, handle.id);
  const loop = await handle.status();
  for (const warning of loop.warnings) terminal.warn(`warning: ${warning}`);
  terminal.result(loop, outcomeLines(loop));
  return EXIT.ok;
};
