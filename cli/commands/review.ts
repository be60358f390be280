import { InputError } from '../../lib/common/errors.js';
import type { ReviewOptions } from '../../lib/types/options.js';
import { afterLaunch, type Detach, libraryToLaunch } from '../launch.js';
import { taskOf } from '../task.js';
import type { Action } from '../terminal.js';

type Flags = ReviewOptions & Detach & { taskFile?: string };

export const review: Action<[string?], Flags> = async (terminal, [from], { detach, taskFile, ...flags }) => {
  if (flags.task !== undefined && taskFile !== undefined) throw new InputError('Give --task or --task-file, not both.');
  const task = (flags.task ?? taskFile) === undefined ? undefined : await taskOf(flags.task, taskFile);
  const library = await libraryToLaunch(terminal, detach);
  const handle = await library.review({ ...flags, from, task });
  return afterLaunch(terminal, handle, detach);
};
