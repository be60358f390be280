import { recordOf } from '../../client/loops.js';
import { attend, attendMany } from '../attend.js';
import type { Action } from '../terminal.js';

export const wait: Action<[[string, ...string[]]]> = async (terminal, [ids]) => {
  for (const id of ids) await recordOf(await terminal.connection(), id);
  return ids.length === 1 ? attend(terminal, ids[0]) : attendMany(terminal, ids);
};
