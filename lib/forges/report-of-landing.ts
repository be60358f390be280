import { plural } from '../common/text.js';
import type { Db } from '../ledger/ledger.js';
import type { LandingRecord } from '../ledger/parents.js';
import { viewLoop } from '../ledger/view.js';
import { section, table, text } from '../views/markdown.js';
import { reportOf } from './report-of.js';

const REPORTS_CHARS = 34_000;

/** What has landed, and then as many of those loops' own reports as fit. */
export async function reportOfLanding(db: Db, { id, spec, progress, open }: LandingRecord): Promise<string> {
  const { landed, left, commit, judgedBy } = progress;
  const loops = (await Promise.all(judgedBy.map((one) => viewLoop(db, one, null)))).filter((loop) => loop !== null);
  const rows = loops.map((loop, i) => [
    text(landed[i] ?? loop.id),
    text(loop.title),
    `${loop.status}${loop.id === landed[i] ? '' : `, as repaired by ${text(loop.id)}`}`,
  ]);
  const reports: string[] = [];
  let room = REPORTS_CHARS;
  for (const loop of loops) {
    const report = await reportOf(db, loop);
    room -= report.length;
    if (room < 0) break;
    reports.push(report.trimEnd());
  }
  const rest = loops.length - reports.length;
  const gate = landed.length > 0 ? ' The gate passed on them together.' : '';
  const blocks = [
    `## ${text(titleOfLanding({ spec, progress }))}`,
    `**${open ? 'So far, ' : ''}${landed.length} of ${spec.entries.length} landed.**${gate}`,
    ...section('Landed', rows.length > 0 ? table([['Loop', 'Task', 'Outcome'], ...rows]) : [], 6000),
    // A reason may name a hidden check.
    ...section(
      'Left out',
      left.map((one) => `- ${text(one.id)}`),
      2000,
    ),
    ...reports,
    ...(rest > 0 ? [`For length, this leaves out the reports of ${plural(rest, 'more loop')}.`] : []),
    `The landing ${text(id)} began at \`${spec.tip}\`${commit ? `, and its commit is \`${commit}\`` : ''}.`,
  ];
  return `${blocks.join('\n\n')}\n`;
}

export function titleOfLanding({ spec, progress }: Pick<LandingRecord, 'spec' | 'progress'>): string {
  return `Land ${plural(progress.landed.length, 'change')} on ${spec.onto}`;
}
