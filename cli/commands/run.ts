import { afterLaunch, type Detach, libraryToLaunch } from '../launch.js';
import { type LoopFlags, startOptionsOf } from '../task.js';
import type { Action } from '../terminal.js';

export const run: Action<[string?], LoopFlags & Detach> = async (terminal, [task], { detach, ...flags }) => {
  const library = await libraryToLaunch(terminal, detach);
  const handle = await library.start(await startOptionsOf(task, flags));
  return afterLaunch(terminal, handle, detach);
};
