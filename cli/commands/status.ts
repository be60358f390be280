import { isLanding } from '../../client/landings.js';
import { EXIT } from '../exit.js';
import { landingLines } from '../render/landing.js';
import { statusLines } from '../render/loop.js';
import type { Action } from '../terminal.js';

export const status: Action<[string]> = async (terminal, [id]) => {
  const library = await terminal.library();
  if (await isLanding(await terminal.connection(), id)) {
    const landing = await library.landing(id).status();
    terminal.result(landing, landingLines(landing));
  } else {
    const loop = await library.get(id).status();
    terminal.result(loop, statusLines(loop));
  }
  return EXIT.ok;
};
