import { report as reportOf } from '../../client/report.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const report: Action<[string], { round?: number }> = async (terminal, [id], { round }) => {
  const markdown = await reportOf(await terminal.connection(), id, round);
  terminal.result({ id, markdown }, [markdown.trimEnd()]);
  return EXIT.ok;
};
