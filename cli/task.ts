import { text } from 'node:stream/consumers';
import { readTask } from '../client/source.js';
import { InputError } from '../lib/common/errors.js';
import type { StartOptions } from '../lib/types/options.js';

export type LoopFlags = Omit<StartOptions, 'task'> & { taskFile?: string };

export async function startOptionsOf(
  task: string | undefined,
  { taskFile, ...flags }: LoopFlags,
): Promise<StartOptions> {
  if ((task === undefined) === (taskFile === undefined))
    throw new InputError('Give a task, or --task-file, and not both.');
  return { ...flags, task: await taskOf(task, taskFile) };
}

export async function taskOf(task: string | undefined, taskFile = ''): Promise<string> {
  if ((task ?? taskFile) !== '-') return task ?? readTask(taskFile);
  const typed = (await text(process.stdin)).replaceAll('\r\n', '\n').trim();
  if (typed === '') throw new InputError('"-" reads the task from standard input, which was empty.');
  return typed;
}
