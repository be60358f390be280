import { isLanding } from '../../client/landings.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const cancel: Action<[string]> = async (terminal, [id]) => {
  const library = await terminal.library();
  const handle = (await isLanding(await terminal.connection(), id)) ? library.landing(id) : library.get(id);
  const loop = await handle.cancel();
  const cancelled = loop.status === 'cancelled';
  terminal.result(loop, [
    cancelled ? `${id} is cancelled.` : `${id} was not cancelled: it has ended as ${loop.status}.`,
  ]);
  return cancelled ? EXIT.ok : EXIT.no;
};
