import { splitOf } from '../../client/batch.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const split: Action<[string]> = async (terminal, [id]) => {
  const { batch, text } = await splitOf(await terminal.connection(), id);
  terminal.result(batch, [text.trimEnd()]);
  return EXIT.ok;
};
