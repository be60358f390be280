import { exportDraft } from '../../client/content.js';
import { plural } from '../../lib/common/text.js';
import { EVIDENCE_FOLDER } from '../../lib/verdicts/verdict.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

const exportTo: Action<[string, string], { round?: number }> = async (terminal, [id, dir], { round }) => {
  const made = await exportDraft(await terminal.connection(), id, dir, round);
  const evidence =
    made.evidence.length > 0
      ? `, with ${plural(made.evidence.length, 'file')} of evidence under ${EVIDENCE_FOLDER}`
      : '';
  terminal.result(made, [`The draft of round ${made.round} is in ${made.dir}${evidence}.`]);
  return EXIT.ok;
};

export { exportTo as export };
