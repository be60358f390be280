import { continues, followLog, logOf } from '../../client/log.js';
import type { LogEntry } from '../../lib/views/log.js';
import { EXIT } from '../exit.js';
import type { Action, Line } from '../terminal.js';

export const log: Action<[string], { round?: number; follow?: boolean }> = async (terminal, [id], options) => {
  const connection = await terminal.connection();
  if (!options.follow) {
    const entries = await logOf(connection, id, options.round);
    terminal.result(
      entries,
      entries.length > 0 ? entries.flatMap((entry) => linesOf(entry)) : ['Nothing has been logged.'],
    );
    return EXIT.ok;
  }

  let before: LogEntry | undefined;
  for await (const entry of followLog(connection, id, options.round)) {
    terminal.result(entry, linesOf(entry, before));
    before = entry;
  }
  return EXIT.ok;
};

function linesOf(entry: LogEntry, before?: LogEntry): Line[] {
  const heading: Line = [['bold', `── ${entry.round === 0 ? 'base' : `round ${entry.round}`}: ${entry.name}`]];
  return [...(continues(entry, before) ? [] : [heading]), entry.text.trimEnd(), ''];
}
