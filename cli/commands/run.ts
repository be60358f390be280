import { afterLaunch, type Detach } from '../launch.js';
import { type LoopFlags, startOptionsOf } from '../task.js';
import type { Action } from '../terminal.js';

export const run: Action<[string?], LoopFlags & Detach> = async (terminal, [task], { detach, ...flags }) => {
  const handle = await (await terminal.library()).start(await startOptionsOf(task, flags));
  return afterLaunch(terminal, handle, detach);
};
