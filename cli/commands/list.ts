import type { ListOptions } from '../../client/api.js';
import { EXIT } from '../exit.js';
import { tableLines } from '../render/table.js';
import type { Action } from '../terminal.js';

const PAGE = 50;

export const list: Action<[], ListOptions> = async (terminal, _args, options) => {
  // A script must not be handed part of the list as if it were the whole.
  const limit = options.limit ?? (terminal.json ? undefined : PAGE);
  const loops = await (await terminal.library()).list({ ...options, limit });
  const more =
    loops.length === limit ? [`There may be more: countersign list --offset ${(options.offset ?? 0) + limit}`] : [];
  const none =
    options.status || options.needsMe || options.offset
      ? 'No such loops.'
      : 'No loops yet. Start one with: countersign run "TASK"';
  terminal.result(loops, loops.length > 0 ? [...tableLines(loops), ...more] : [none]);
  return EXIT.ok;
};
