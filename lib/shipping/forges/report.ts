import { plural } from '../../common/text.js';
import { draftOf, patchOf } from '../../ledger/drafts.js';
import { isUnderWay, type LandingRecord } from '../../ledger/landings.js';
import { type Db, idsOf } from '../../ledger/ledger.js';
import { listLoops } from '../../ledger/list-loops.js';
import { loopOf } from '../../ledger/loops.js';
import { allowedIn } from '../../ledger/requests.js';
import { rubricOfLoop } from '../../ledger/rubric-versions.js';
import { viewLanding } from '../../ledger/view-landing.js';
import { viewLoop } from '../../ledger/view.js';
import { visibleChecks } from '../../rubric/rubric.js';
import type { Loop, Round } from '../../views/loop.js';
import { folded, section, table, text } from '../../views/markdown.js';
import { checksTable, whatStands } from '../../views/report-judges.js';
import { cautions, type DraftFacts, type Earlier, renderBody, renderReport } from '../../views/report.js';
import { lineCounts } from '../../workspace/git/diff.js';

// The reports of a loop and of a landing, and the descriptions of their pull requests.

const NO_DRAFT: DraftFacts = { files: [], commands: {}, allowed: [], opened: [], below: [] };

/** The report of one round: by default the result, or else the latest. */
export async function reportOf(db: Db, loop: Loop, asked?: Round): Promise<string> {
  const round = asked ?? resultRoundOf(loop) ?? loop.rounds.at(-1);
  return renderReport(loop, round, round ? await factsOf(db, loop.id, round) : NO_DRAFT);
}

/** The description of the pull request that has a loop's result. */
export async function bodyOf(db: Db, loop: Loop): Promise<string> {
  const round = resultRoundOf(loop);
  if (!round) throw new Error(`The loop ${loop.id} has no result.`);
  const earlier: Earlier = { summaries: [], cautions: [] };
  let before: string[] = [];
  for (const one of await viewAll(db, idsOf(loop.chain.filter(({ id, commit }) => commit && id !== loop.id)))) {
    const result = resultRoundOf(one);
    if (!result) continue;
    // Work whose files are all gone has been taken off the branch.
    const own = result.files.filter((path) => !before.includes(path));
    if (result.summary && (own.length === 0 || own.some((path) => round.files.includes(path))))
      earlier.summaries.push(result.summary);
    before = result.files;
    // What is allowed or opened now is listed anyway.
    earlier.cautions.push(...cautions(result, { allowed: [], opened: [] }));
  }
  return renderBody(loop, round, await factsOf(db, loop.id, round), earlier);
}

function resultRoundOf({ rounds, resultRound }: Loop): Round | undefined {
  return rounds.find(({ n }) => n === resultRound);
}

async function factsOf(db: Db, id: string, { n, rubricVersion, files }: Round): Promise<DraftFacts> {
  const record = await loopOf(db, id);
  const draft = await draftOf(db, id, n, rubricVersion);
  const checks = visibleChecks(await rubricOfLoop(db, record, rubricVersion));
  const counts = await lineCounts(await patchOf(db, id, draft));
  return {
    files: files.map((path) => ({ path, lines: counts.get(path) ?? null })),
    commands: Object.fromEntries(checks.map(({ name, run }) => [name, run])),
    allowed: await allowedIn(db, id, draft),
    opened: record.spec.unprotect,
    below: record.spec.builtOn?.length ? (await listLoops(db, { ids: record.spec.builtOn })).toReversed() : [],
  };
}

const REPORTS_CHARS = 28_000;

/** What has landed and what to look at, and then as many of those loops' own reports as fit. */
export async function reportOfLanding(db: Db, landing: LandingRecord): Promise<string> {
  const { gist, reports, record } = await partsOfLanding(db, landing);
  return `${[`## ${text(titleOfLanding(landing))}`, ...gist, ...reports, record].join('\n\n')}\n`;
}

export async function bodyOfLanding(db: Db, landing: LandingRecord): Promise<string> {
  const { gist, reports, record } = await partsOfLanding(db, landing);
  return `${[...gist, `${record} This speaks of no later one.`, ...folded("The loops' reports", reports)].join('\n\n')}\n`;
}

async function partsOfLanding(
  db: Db,
  landing: LandingRecord,
): Promise<{ gist: string[]; reports: string[]; record: string }> {
  const { id, spec, landed, left, gates } = landing;
  const { commit } = await viewLanding(db, landing);
  // A repair's report follows that of the loop which it repairs.
  const loops = await viewAll(db, [...new Set(landed.flatMap((one) => [one.id, one.judgedBy]))]);
  const titles = new Map((await listLoops(db, { ids: spec.entries })).map((loop) => [loop.id, text(loop.title)]));
  const rows = landed.map(({ id: one, judgedBy }) => {
    const status = loops.find((loop) => loop.id === judgedBy)?.status;
    const repair = judgedBy === one ? '' : `, as repaired by ${text(judgedBy)}`;
    return [text(one), titles.get(one) ?? '', `${status}${repair}`];
  });
  const leftOut = left.map(
    (one) => `- ${text(one.id)} (${titles.get(one.id)}): ${text(one.reason.replace(/ See `.*/, ''))}`,
  );
  const gate = gates.length > 0 && landed.length > 0 ? ' The gate passed on them together.' : '';
  const gist = [
    `**${isUnderWay(landing) ? 'So far, ' : ''}${landed.length} of ${spec.entries.length} landed.**${gate}`,
    ...section('Landed', rows.length > 0 ? table([['Loop', 'Task', 'Outcome'], ...rows]) : [], 6000),
    ...section('Look at this', await cautionsOf(db, loops), 4000),
    ...section('Left out', leftOut, 3000),
    ...(await checksOf(db, await viewAll(db, gates))),
  ];
  const record = `The landing ${text(id)} began at \`${spec.tip}\`${commit ? `, and its commit is \`${commit}\`` : ''}.`;
  return { gist, reports: await reportsThatFit(db, loops), record };
}

export function titleOfLanding({ spec, landed }: LandingRecord): string {
  return `Land ${plural(landed.length, 'change')} on ${spec.onto}`;
}

async function viewAll(db: Db, ids: string[]): Promise<Loop[]> {
  return (await Promise.all(ids.map((id) => viewLoop(db, id, null)))).filter((loop) => loop !== null);
}

async function cautionsOf(db: Db, loops: Loop[]): Promise<string[]> {
  const lines: string[] = [];
  for (const { id, rounds, resultRound } of loops) {
    const round = rounds.find(({ n }) => n === resultRound);
    if (!round) continue;
    // Not `factsOf`, which has git count the draft's lines.
    const allowed = await allowedIn(db, id, await draftOf(db, id, round.n, round.rubricVersion));
    const own = [...whatStands(round), ...cautions(round, { allowed, opened: (await loopOf(db, id)).spec.unprotect })];
    lines.push(...own.map((line) => `${line} (in ${text(id)})`));
  }
  return lines;
}

async function checksOf(db: Db, gates: Loop[]): Promise<string[]> {
  const rows: string[] = [];
  for (const gate of gates) {
    const [round] = gate.rounds;
    const own = round ? checksTable(gate, round, (await factsOf(db, gate.id, round)).commands) : [];
    // The first two lines are the table's head.
    rows.push(...own.slice(rows.length > 0 ? 2 : 0));
  }
  return section('Checks on the combination', rows, 3000);
}

async function reportsThatFit(db: Db, loops: Loop[]): Promise<string[]> {
  const reports: string[] = [];
  let room = REPORTS_CHARS;
  for (const loop of loops) {
    const report = await reportOf(db, loop);
    room -= report.length;
    if (room < 0)
      return [
        ...reports,
        `For length, this leaves out the reports of ${plural(loops.length - reports.length, 'more loop')}.`,
      ];
    reports.push(report.trimEnd());
  }
  return reports;
}
