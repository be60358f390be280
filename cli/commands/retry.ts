import type { ActOptions } from '../../client/api.js';
import { answer } from '../answer.js';
import type { Action } from '../terminal.js';

export const retry: Action<[string], ActOptions> = async (terminal, [id], options) => {
  return answer(terminal, await (await terminal.library()).get(id).retry(options), `Next: countersign wait ${id}`);
};
