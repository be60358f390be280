import { isLanding } from '../../client/landings.js';
import { recordOf } from '../../client/loops.js';
import { attend, attendMany } from '../attend.js';
import type { Action } from '../terminal.js';
import { followLanding } from './land.js';

export const wait: Action<[[string, ...string[]]]> = async (terminal, [ids]) => {
  if (ids.length === 1 && (await isLanding(await terminal.connection(), ids[0])))
    return followLanding(terminal, ids[0]);
  for (const id of ids) await recordOf(await terminal.connection(), id);
  return ids.length === 1 ? attend(terminal, ids[0]) : attendMany(terminal, ids);
};
