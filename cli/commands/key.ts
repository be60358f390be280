import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const key: Action<[]> = async (terminal) => {
  const result = await (await terminal.library()).key();
  terminal.result(result, [result.line]);
  return EXIT.ok;
};
