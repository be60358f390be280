import type { PullRequestOptions } from '../../lib/types/pull-request.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const pr: Action<[string], PullRequestOptions> = async (terminal, [id], options) => {
  const result = await (await terminal.library()).get(id).pr(options);
  terminal.result(result, [result.url]);
  return EXIT.ok;
};
