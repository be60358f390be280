import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import type { RubricStatus } from '../../client/api.js';
import { plural, short } from '../../lib/common/text.js';
import { DEFAULT_RUBRIC } from '../../lib/rubric/rubric.js';
import { type BarLine, barOf } from '../../lib/views/bar.js';
import { define, inTerminal, interruptibly } from '../define.js';
import { EXIT } from '../exit.js';
import {
  dollars,
  effort,
  repeated,
  sandboxMode,
  wholeNumber,
  withActOptions,
  withNote,
  withNoteOptions,
} from '../options.js';
import { editLines } from '../render/loop.js';
import { testLines } from '../render/rubric-test.js';
import { columns } from '../render/table.js';
import type { Line, Terminal } from '../terminal.js';
import { answer } from './answer.js';

const AFTER_DECISION = {
  approve: 'Its loops judge their drafts again under the new version.',
  reject: 'Its loops go on under the approved version. The file still holds the rejected edit.',
};

export function rubricCommands(program: CommandUnknownOpts): void {
  const rubric = program.command('rubric').description('read or test a rubric, and decide on its edits');
  define(rubric, 'show', 'print the rubric as it is parsed')
    .argument('[file]')
    .action(
      inTerminal(async (terminal, file = DEFAULT_RUBRIC) => {
        const { showRubric } = await import('../../client/init.js');
        const { source: _source, body: _body, files, ...rubric } = await showRubric(file, process.cwd());
        for (const warning of rubric.warnings) terminal.warn(`warning: ${warning}`);
        const owners = rubric.owners.map(({ name, key }) => (key ? `${name}, who signs` : name));
        terminal.result({ ...rubric, files: Object.keys(files) }, [
          ...part('Version', [rubric.version]),
          ...part('Name', rubric.name === null ? [] : [rubric.name]),
          ...part('Owners', owners),
          ...barOf(rubric).flatMap(({ title, lines }) => part(title, lines.map(textOf))),
        ]);
        return EXIT.ok;
      }),
    );

  define(rubric, 'diff', 'show the pending edit, and what it loosens')
    .argument('[file]')
    .action(
      inTerminal(async (terminal, file = DEFAULT_RUBRIC) => {
        return showEdit(terminal, await (await terminal.library()).rubric(file).status(), file);
      }),
    );

  define(rubric, 'test', 'judge known drafts under it, and count the wrong results')
    .argument('[file]')
    .option('--cases <file>', "a cases file, or starter for the built-in set (default: the rubric's recent drafts)")
    .option('--last <n>', 'how many recent drafts (default: 40)', wholeNumber)
    .option('--reviewer <agent>', "in place of the rubric's or the loops' own; repeat it for a panel", repeated)
    .option('--reviewer-effort <level>', 'as for run', effort)
    .option('--repeat <n>', 'judge each case this often, to see which verdicts flip', wholeNumber)
    .option('--budget <usd>', 'for this run; another goes on where it stopped (default: 10)', dollars)
    .option('--fresh', 'take nothing from a run that did not finish')
    .option('--repo <path|url>', "the repository of a cases file's refs (default: this one)")
    .option('--dir <path>', 'one folder of it')
    .option('--check <command>', 'with a cases file and a built-in rubric: as for run; repeats', repeated)
    .option('--setup <command>', 'the same')
    .option('--allow-failing', 'with a cases file: let tests that fail on a base go on failing')
    .option('--step-timeout <duration>', 'for one attempt of a reviewer (default: 30m)')
    .option('--sandbox <mode>', 'auto (the default), required or off', sandboxMode)
    .action(
      inTerminal(async (terminal, file = DEFAULT_RUBRIC, options) => {
        const { testRubric } = await import('../../client/rubric-test/test-rubric.js');
        const connection = await terminal.connection();
        const result = await interruptibly((signal) => testRubric(connection, file, options, signal));
        for (const warning of result.warnings) terminal.warn(`warning: ${warning}`);
        terminal.result(result, testLines(result));
        // The starter set tells a finding by its words, which another reviewer may choose otherwise.
        const overlooked = result.source === 'file' ? result.overlooked : 0;
        if (result.missed + result.refused + overlooked > 0) return EXIT.no;
        if (result.stopped !== null) return EXIT.waiting;
        return result.unjudged > 0 ? EXIT.failed : EXIT.ok;
      }),
    );

  define(rubric, 'history', 'list its versions')
    .argument('[file]')
    .action(
      inTerminal(async (terminal, file = DEFAULT_RUBRIC) => {
        const { history: versions } = await (await terminal.library()).rubric(file).status();
        const rows = versions.map(({ version, state, createdAt, decidedBy }, i) => [
          short(version),
          state,
          createdAt,
          decidedBy ?? (i === 0 ? '(first use)' : ''),
        ]);
        terminal.result(versions, columns([['VERSION', 'STATE', 'PROPOSED', 'DECIDED BY'], ...rows]));
        return EXIT.ok;
      }),
    );

  withActOptions(
    define(rubric, 'propose', 'put the file to its owners as an edit, also where no worker has noticed it'),
  )
    .argument('[file]')
    .action(
      inTerminal(async (terminal, file = DEFAULT_RUBRIC) => {
        return showEdit(terminal, await (await terminal.library()).rubric(file).propose(), file);
      }),
    );

  for (const kind of ['approve', 'reject'] as const) {
    withNoteOptions(
      withActOptions(define(rubric, kind, `${kind} the pending edit, for every loop that uses the rubric`)),
      'why',
    )
      .argument('[file]')
      .option('--version <hash>', 'only if the edit is this version, as `rubric diff` showed it')
      .option('--against <hash>', 'only if the approved version is still this one')
      .action(
        inTerminal(async (terminal, file = DEFAULT_RUBRIC, flags) => {
          const options = await withNote(flags);
          const handle = (await terminal.library()).rubric(file);
          const { pending } = await handle.status();
          // What is printed is what is decided on, even if the file changes again meanwhile.
          if (pending && options.version === undefined) terminal.progress(...editLines(pending), '');
          const act = await handle[kind]({ version: pending?.version, proposal: pending?.proposal, ...options });
          return answer(terminal, act, AFTER_DECISION[kind]);
        }),
      );
  }
}

function showEdit(terminal: Terminal, status: RubricStatus, file: string): number {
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

function part(title: string, lines: string[]): Line[] {
  return lines.length > 0 ? [[['bold', title]], ...lines.map((line) => line.replace(/^/gm, '  '))] : [];
}

function textOf({ label, text, facts }: BarLine): string {
  return [label, text, facts && `(${facts.join(', ')})`].filter(Boolean).join(' ');
}
