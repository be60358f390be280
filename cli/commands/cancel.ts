import { isLanding } from '../../client/landings.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const cancel: Action<[string], { as?: string }> = async (terminal, [id], options) => {
  const library = await terminal.library();
  const isLoop = !(await isLanding(await terminal.connection(), id));
  const loop = await (isLoop ? library.get(id).cancel(options) : library.landing(id).cancel());
  const cancelled = loop.status === 'cancelled';
  terminal.result(loop, [
    cancelled ? `${id} is cancelled.` : `${id} was not cancelled: it has ended as ${loop.status}.`,
  ]);
  return cancelled ? EXIT.ok : EXIT.no;
};
