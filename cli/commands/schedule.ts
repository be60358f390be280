import { addSchedule, listSchedules, removeSchedule, type Schedule } from '../../client/schedules.js';
import { EXIT } from '../exit.js';
import { columns } from '../render/table.js';
import { type LoopFlags, startOptionsOf } from '../task.js';
import type { Action, Line } from '../terminal.js';

function lines(schedules: Schedule[]): Line[] {
  const rows = schedules.map(({ name, cron, nextAt, last, ref, title }) => [
    name,
    cron,
    nextAt ?? 'never',
    last?.outcome ?? '-',
    ref,
    title,
  ]);
  const failures = schedules.flatMap(({ name, last }): Line[] =>
    last?.outcome === 'failed' ? [[['red', `${name} started no loop at ${last.at}: ${last.detail}`]]] : [],
  );
  return [...columns([['SCHEDULE', 'CRON', 'NEXT', 'LAST', 'BRANCH', 'TASK'], ...rows]), ...failures];
}

export const add: Action<[string, string?], LoopFlags & { cron: string }> = async (
  terminal,
  [name, task],
  { cron, ...flags },
) => {
  const schedule = await addSchedule(await terminal.connection(), name, cron, await startOptionsOf(task, flags));
  terminal.result(schedule, lines([schedule]));
  return EXIT.ok;
};

export const list: Action<[]> = async (terminal) => {
  const schedules = await listSchedules(await terminal.connection());
  terminal.result(schedules, schedules.length > 0 ? lines(schedules) : ['No schedules.']);
  return EXIT.ok;
};

export const remove: Action<[string]> = async (terminal, [name]) => {
  await removeSchedule(await terminal.connection(), name);
  terminal.result({ name, removed: true }, [`The schedule ${name} is removed. Loops that it started go on.`]);
  return EXIT.ok;
};
