import type { VerifyOptions } from '../../client/api.js';
import { short } from '../../lib/common/text.js';
import { EXIT } from '../exit.js';
import type { Action, Line } from '../terminal.js';

export const verify: Action<[string?], VerifyOptions> = async (terminal, [ref], options) => {
  const result = await (await terminal.library()).verify({ ...options, ref });
  const { commit, receipt, reasons } = result;
  if (!receipt) {
    const heading: Line = [['red', `${short(commit)} is not verified.`]];
    terminal.result(result, [heading, ...reasons.map((reason) => `  ${reason}`)]);
    return EXIT.no;
  }
  const { id, base, rubric } = receipt.predicate;
  const under = rubric === null ? 'several rubrics' : `the rubric version ${short(rubric)}`;
  const claim = `  ${id} approved its tree under ${under}, as a change to ${short(base)}.`;
  terminal.result(result, [[['green', `${short(commit)} is verified.`]], claim]);
  return EXIT.ok;
};
