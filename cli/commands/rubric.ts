import type { EditOptions, RubricHandle, RubricStatus } from '../../client/api.js';
import { DEFAULT_RUBRIC } from '../../client/choose-rubric.js';
import { plural, short } from '../../lib/common/text.js';
import { answer } from '../answer.js';
import { EXIT } from '../exit.js';
import { editLines } from '../render/diff.js';
import { columns } from '../render/table.js';
import type { Action, Terminal } from '../terminal.js';

async function rubricAt(terminal: Terminal, file = DEFAULT_RUBRIC): Promise<RubricHandle> {
  return (await terminal.library()).rubric(file);
}

function showEdit(terminal: Terminal, status: RubricStatus, file = DEFAULT_RUBRIC): number {
  for (const warning of status.warnings) terminal.warn(`warning: ${warning}`);
  const { pending, loops, version } = status;
  const acts = pending?.problem ? ['reject'] : ['approve', 'reject'];
  const asRead = `--version ${short(pending?.version ?? '')} --against ${short(version)}`;
  const next = acts.map((act) => `  countersign rubric ${act} ${file} ${asRead}`);
  const test = pending?.problem ? [] : [`  countersign rubric test ${file}  # which past results it changes`];
  const none = `No edit waits. The approved version is ${short(version)}.`;
  terminal.result(
    status,
    pending ? [...editLines(pending), '', `It holds ${plural(loops.length, 'loop')}. Next:`, ...test, ...next] : [none],
  );
  return EXIT.ok;
}

export const diff: Action<[string?]> = async (terminal, [file]) =>
  showEdit(terminal, await (await rubricAt(terminal, file)).status(), file);

export const propose: Action<[string?]> = async (terminal, [file]) =>
  showEdit(terminal, await (await rubricAt(terminal, file)).propose(), file);

export const history: Action<[string?]> = async (terminal, [file]) => {
  const { history: versions } = await (await rubricAt(terminal, file)).status();
  const rows = versions.map(({ version, state, createdAt, decidedBy }, i) => [
    short(version),
    state,
    createdAt,
    decidedBy ?? (i === 0 ? '(first use)' : ''),
  ]);
  terminal.result(versions, columns([['VERSION', 'STATE', 'PROPOSED', 'DECIDED BY'], ...rows]));
  return EXIT.ok;
};

function deciding(kind: 'approve' | 'reject', follows: string): Action<[string?], EditOptions> {
  return async (terminal, [file], options) => {
    const rubric = await rubricAt(terminal, file);
    const { pending } = await rubric.status();
    // What is printed is what is decided on, even if the file changes again meanwhile.
    if (pending && options.version === undefined) terminal.progress(...editLines(pending), '');
    return answer(
      terminal,
      await rubric[kind]({ version: pending?.version, proposal: pending?.proposal, ...options }),
      follows,
    );
  };
}

export const approve = deciding('approve', 'Its loops judge their drafts again under the new version.');
export const reject = deciding(
  'reject',
  'Its loops go on under the approved version. The file still holds the rejected edit.',
);
