import { down as stop } from '../../client/down.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const down: Action<[]> = async (terminal) => {
  const stopped = await stop(process.env);
  terminal.result({ stopped }, [
    stopped ? 'The stack has stopped. Open loops go on when it next starts.' : 'Nothing was running.',
  ]);
  return EXIT.ok;
};
