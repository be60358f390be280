import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const cancel: Action<[string]> = async (terminal, [id]) => {
  const loop = await (await terminal.library()).get(id).cancel();
  const cancelled = loop.status === 'cancelled';
  terminal.result(loop, [
    cancelled ? `${id} is cancelled.` : `${id} was not cancelled: it has ended as ${loop.status}.`,
  ]);
  return cancelled ? EXIT.ok : EXIT.no;
};
