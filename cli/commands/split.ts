import { splitOf } from '../../client/split.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const split: Action<[string], { fromBase?: boolean }> = async (terminal, [id], options) => {
  const { batch, text } = await splitOf(await terminal.connection(), id, options);
  terminal.result(batch, [text.trimEnd()]);
  return EXIT.ok;
};
