import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import type { ListOptions } from '../../client/api.js';
import { plural, shellQuote } from '../../lib/common/text.js';
import { EVIDENCE_FOLDER } from '../../lib/judging/verdicts/verdict.js';
import type { LogEntry } from '../../lib/views/loop.js';
import { STATUSES } from '../../workflows/loop/status.js';
import { define, inTerminal } from '../define.js';
import { EXIT } from '../exit.js';
import { oneOf, wholeNumber, withActOptions } from '../options.js';
import { landingLines } from '../render/landing.js';
import { diffLines, logLines, statusLines } from '../render/loop.js';
import { answerLines, tableLines } from '../render/table.js';

const PAGE = 50;
const PICKED = 'the round (default: the result, or else the latest)';

export function statusCommands(program: CommandUnknownOpts): void {
  define(program, 'wait', 'follow loops until they end or need a person')
    .argument('<id...>')
    .action(inTerminal(async (terminal, ids) => (await import('../attend.js')).attendAgain(terminal, ids)));

  define(program, 'status', 'show how a loop stands, and what to type next')
    .argument('<id>')
    .action(
      inTerminal(async (terminal, id) => {
        const { isLanding } = await import('../../client/landings.js');
        const library = await terminal.library();
        if (await isLanding(await terminal.connection(), id)) {
          const landing = await library.landing(id).status();
          terminal.result(landing, landingLines(landing));
        } else {
          const loop = await library.get(id).status();
          terminal.result(loop, statusLines(loop));
        }
        return EXIT.ok;
      }),
    );

  define(program, 'list', 'list loops, newest first')
    .option('--status <status>', 'only those with this status', oneOf(STATUSES))
    .option('--repo <path>', 'only those of this repository: a URL, or any folder or worktree of it')
    .option('--needs-me', 'only those that wait for a person, and that you may act on')
    .option('--as <name>', "who you are, for --needs-me (default: git's user.email)")
    .option('--limit <n>', 'at most this many (default: 50; with --json, all)', wholeNumber)
    .option('--offset <n>', 'leave out this many first', wholeNumber)
    .action(
      inTerminal(async (terminal, options) => {
        // A script must not be handed part of the list as if it were the whole.
        const limit = options.limit ?? (terminal.json ? undefined : PAGE);
        const loops = await (await terminal.library()).list({ ...options, limit, folded: !terminal.json });
        const more =
          loops.length === limit
            ? [`There may be more: countersign list${filtersOf(options)} --offset ${(options.offset ?? 0) + limit}`]
            : [];
        const none =
          options.status || options.needsMe || options.repo || options.offset
            ? 'No such loops.'
            : 'No loops yet. Start one with: countersign run "TASK"';
        terminal.result(
          loops,
          loops.length > 0 ? [...tableLines(loops), ...more, ...(options.needsMe ? answerLines(loops) : [])] : [none],
        );
        return EXIT.ok;
      }),
    );
}

/** The flags that chose these loops, for the command that shows more of them. */
function filtersOf({ status, repo, needsMe, as }: ListOptions): string {
  const given = Object.entries({ status, repo, as }).map(([flag, value]) =>
    value ? ` --${flag} ${shellQuote(value)}` : '',
  );
  return `${given.join('')}${needsMe ? ' --needs-me' : ''}`;
}

export function contentCommands(program: CommandUnknownOpts): void {
  define(program, 'diff', 'print what a loop has changed')
    .argument('<id>')
    .option('--round <n>', PICKED, wholeNumber)
    .option('--from <n>', "against this round's draft, not the base", wholeNumber)
    .action(
      inTerminal(async (terminal, id, options) => {
        const { diffOf } = await import('../../client/content.js');
        const { round, draft, patch } = await diffOf(await terminal.connection(), id, options);
        // Into a pipe go the very bytes, for `git apply`.
        if (terminal.json || process.stdout.isTTY)
          terminal.result({ id, round, draft, diff: patch.toString() }, diffLines(patch.toString()));
        else process.stdout.write(patch);
        return EXIT.ok;
      }),
    );

  define(program, 'log', 'print what the checks and the agents said')
    .argument('<id>')
    .option('--round <n>', 'only this round; 0 is the base', wholeNumber)
    .option('-f, --follow', 'go on as more comes, until the loop ends or needs a person; with --json, one entry a line')
    .action(
      inTerminal(async (terminal, id, options) => {
        const { continues, followLog, logOf } = await import('../../client/log.js');
        const connection = await terminal.connection();
        if (!options.follow) {
          const entries = await logOf(connection, id, options.round);
          terminal.result(
            entries,
            entries.length > 0 ? entries.flatMap((entry) => logLines(entry)) : ['Nothing has been logged.'],
          );
          return EXIT.ok;
        }

        let before: LogEntry | undefined;
        for await (const entry of followLog(connection, id, options.round)) {
          terminal.result(entry, logLines(entry, continues(entry, before)));
          before = entry;
        }
        return EXIT.ok;
      }),
    );

  define(program, 'export', 'write a draft and its evidence out as files')
    .argument('<id>')
    .argument('<dir>')
    .option('--round <n>', PICKED, wholeNumber)
    .action(
      inTerminal(async (terminal, id, dir, { round }) => {
        const { exportDraft } = await import('../../client/content.js');
        const made = await exportDraft(await terminal.connection(), id, dir, round);
        const evidence =
          made.evidence.length > 0
            ? `, with ${plural(made.evidence.length, 'file')} of evidence under ${EVIDENCE_FOLDER}`
            : '';
        terminal.result(made, [`The draft of round ${made.round} is in ${made.dir}${evidence}.`]);
        return EXIT.ok;
      }),
    );

  define(program, 'report', 'print a Markdown account, fit for a pull request')
    .argument('<id>')
    .option('--round <n>', PICKED, wholeNumber)
    .action(
      inTerminal(async (terminal, id, { round }) => {
        const { report } = await import('../../client/results.js');
        const markdown = await report(await terminal.connection(), id, round);
        terminal.result({ id, markdown }, [markdown.trimEnd()]);
        return EXIT.ok;
      }),
    );

  withActOptions(define(program, 'dashboard', 'serve a page to look at loops and decide from'))
    .option('--port <n>', 'on loopback (default: any that is free)', wholeNumber)
    .action(
      inTerminal(async (terminal, options) => {
        const { serveDashboard } = await import('../../dashboard/server.js');
        const { url, actor, close } = await serveDashboard(await terminal.connection(), options);
        const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
        terminal.result({ url }, [
          ['The dashboard is at ', ['cyan', url]],
          [['dim', `Whoever has this address acts as ${actor}. Ctrl-C stops the dashboard, and no loop.`]],
        ]);
        await stopped;
        await close();
        return EXIT.ok;
      }),
    );
}
