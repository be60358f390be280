import { EXIT } from '../exit.js';
import { statusLines } from '../render/loop.js';
import type { Action } from '../terminal.js';

export const status: Action<[string]> = async (terminal, [id]) => {
  const loop = await (await terminal.library()).get(id).status();
  terminal.result(loop, statusLines(loop));
  return EXIT.ok;
};
