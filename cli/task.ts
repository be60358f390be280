import { readTask } from '../client/source.js';
import { InputError } from '../lib/common/errors.js';
import type { StartOptions } from '../lib/types/options.js';

export type LoopFlags = Omit<StartOptions, 'task'> & { taskFile?: string };

export async function startOptionsOf(
  task: string | undefined,
  { taskFile, review, ...flags }: LoopFlags,
): Promise<StartOptions> {
  if ((task === undefined) === (taskFile === undefined))
    throw new InputError('Give a task, or --task-file, and not both.');
  // Commander fills in `review: true` where --no-review is absent.
  return { ...flags, ...(review === false ? { review } : {}), task: task ?? (await readTask(taskFile ?? '')) };
}
