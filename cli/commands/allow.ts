import type { ActOptions } from '../../client/api.js';
import { answer } from '../answer.js';
import { requestLines } from '../render/loop.js';
import type { Action } from '../terminal.js';

export const allow: Action<[string], ActOptions & { draft?: string }> = async (terminal, [id], options) => {
  const handle = (await terminal.library()).get(id);
  const loop = await handle.status();
  // What is printed is what is allowed, even if the loop moves on meanwhile.
  if (options.draft === undefined) terminal.progress(...requestLines(loop));
  const act = await handle.allow({ draft: loop.rounds.at(-1)?.draft, ...options });
  return answer(terminal, act, `Next: countersign wait ${id}`);
};
