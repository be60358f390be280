import { logOf } from '../../client/content.js';
import { EXIT } from '../exit.js';
import type { Action, Line } from '../terminal.js';

export const log: Action<[string], { round?: number }> = async (terminal, [id], { round }) => {
  const entries = await logOf(await terminal.connection(), id, round);
  const lines = entries.flatMap((entry): Line[] => {
    return [
      [['bold', `── ${entry.round === 0 ? 'base' : `round ${entry.round}`}: ${entry.name}`]],
      entry.text.trimEnd(),
      '',
    ];
  });
  terminal.result(entries, entries.length > 0 ? lines : ['Nothing has been logged.']);
  return EXIT.ok;
};
