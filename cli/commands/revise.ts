import type { ActOptions } from '../../client/api.js';
import { answer } from '../answer.js';
import type { Action } from '../terminal.js';

export const revise: Action<[string], ActOptions & { note: string }> = async (terminal, [id], options) => {
  return answer(terminal, await (await terminal.library()).get(id).revise(options), `Next: countersign wait ${id}`);
};
