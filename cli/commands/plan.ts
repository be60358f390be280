import { proposePlan } from '../../client/propose-plan.js';
import { plural } from '../../lib/common/text.js';
import { formatUsd } from '../../lib/views/wording.js';
import { EXIT } from '../exit.js';
import { interruptibly } from '../interrupt.js';
import { type LoopFlags, startOptionsOf } from '../task.js';
import type { Action } from '../terminal.js';

export const plan: Action<[string?], LoopFlags> = async (terminal, [task], flags) => {
  const options = await startOptionsOf(task, flags);
  const connection = await terminal.connection();
  const { batch, text, costUsd } = await interruptibly((signal) => proposePlan(connection, options, signal));
  terminal.result(batch, [text.trimEnd()]);
  connection.progress(
    `${plural(batch.loops.length, 'step')} (${formatUsd(costUsd)}). Save and edit them, then run \`countersign batch FILE\`.`,
  );
  return EXIT.ok;
};
