import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import type { Schedule } from '../../client/schedules.js';
import { define, inTerminal } from '../define.js';
import { EXIT } from '../exit.js';
import { taskOf, withRunOptions } from '../options.js';
import { columns } from '../render/table.js';
import type { Line } from '../terminal.js';

export function scheduleCommands(program: CommandUnknownOpts): void {
  const schedule = program.command('schedule').description('run a task at set times');
  withRunOptions(define(schedule, 'add', 'add a schedule'))
    .argument('<name>')
    .argument('[task]')
    .requiredOption('--cron <expression>', 'when, in UTC unless it begins with CRON_TZ=ZONE')
    .action(
      inTerminal(async (terminal, name, task, { cron, taskFile, ...flags }) => {
        const { addSchedule } = await import('../../client/schedules.js');
        const options = { ...flags, task: await taskOf(task, taskFile) };
        const added = await addSchedule(await terminal.connection(), name, cron, options);
        terminal.result(added, scheduleLines([added]));
        return EXIT.ok;
      }),
    );

  define(schedule, 'list', 'list the schedules').action(
    inTerminal(async (terminal) => {
      const { listSchedules } = await import('../../client/schedules.js');
      const schedules = await listSchedules(await terminal.connection());
      terminal.result(schedules, schedules.length > 0 ? scheduleLines(schedules) : ['No schedules.']);
      return EXIT.ok;
    }),
  );

  define(schedule, 'remove', 'remove a schedule; its loops go on')
    .argument('<name>')
    .action(
      inTerminal(async (terminal, name) => {
        const { removeSchedule } = await import('../../client/schedules.js');
        await removeSchedule(await terminal.connection(), name);
        terminal.result({ name, removed: true }, [`The schedule ${name} is removed. Loops that it started go on.`]);
        return EXIT.ok;
      }),
    );
}

function scheduleLines(schedules: Schedule[]): Line[] {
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
