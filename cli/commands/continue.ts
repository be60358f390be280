import type { ContinueOptions } from '../../lib/types/options.js';
import { afterLaunch, type Detach } from '../launch.js';
import type { Action } from '../terminal.js';

const goOn: Action<[string], ContinueOptions & Detach> = async (terminal, [id], { detach, ...options }) => {
  const handle = await (await terminal.library()).get(id).continue(options);
  return afterLaunch(terminal, handle, detach);
};

export { goOn as continue };
