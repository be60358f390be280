import { prune as free } from '../../client/prune.js';
import { plural } from '../../lib/common/text.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const prune: Action<[], { olderThan: string }> = async (terminal, _args, { olderThan }) => {
  const pruned = await free(await terminal.connection(), olderThan);
  const freed = [
    `the content of ${plural(pruned.loops, 'closed loop')}`,
    plural(pruned.cached, 'cached tree'),
    plural(pruned.workspaces, 'abandoned workspace'),
  ];
  terminal.result(pruned, [`Freed ${freed.join(', ')}.`]);
  return EXIT.ok;
};
