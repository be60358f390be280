import { diffOf } from '../../client/content.js';
import { EXIT } from '../exit.js';
import { diffLines } from '../render/diff.js';
import type { Action } from '../terminal.js';

export const diff: Action<[string], { round?: number; from?: number }> = async (terminal, [id], options) => {
  const { round, draft, patch } = await diffOf(await terminal.connection(), id, options);
  // Into a pipe go the very bytes, for `git apply`.
  if (terminal.json || process.stdout.isTTY)
    terminal.result({ id, round, draft, diff: patch.toString() }, diffLines(patch.toString()));
  else process.stdout.write(patch);
  return EXIT.ok;
};
