import { plural, short } from '../lib/common/text.js';
import type { ItemStatus } from '../lib/verdicts/verdict.js';
import type { Loop, Round } from '../lib/views/loop.js';
import { chainText, describeLoop, formatUsd, shortfall } from '../lib/views/wording.js';
import { roundOf } from './acts.js';
import type { Connection } from './connection.js';
import { type Cell, gridOf, type GridRow } from './grid.js';
import { readLoop } from './loops.js';
import { fenced, section, table, text } from './markdown.js';

const WORDS: Record<ItemStatus, string> = {
  PASS: 'pass',
  FAIL: '**fail**',
  BLOCKED: '**not settled**',
  NEEDS_HUMAN: '**needs a person**',
};

export async function reportOf(connection: Connection, id: string, round?: number): Promise<string> {
  return renderReport(await readLoop(connection, id), round);
}

/**
 * A report is public, so it is built from chosen fields. `detail`, the warnings and the split stay out: they may quote
 * the policy or a hidden check. The sections' bounds add up to less than the 65,536 characters that GitHub takes.
 */
export function renderReport(loop: Loop, n?: number): string {
  const round =
    n === undefined ? (loop.rounds.find((one) => one.n === loop.resultRound) ?? loop.rounds.at(-1)) : roundOf(loop, n);
  const rounds = loop.rounds.filter((one) => one.n <= (n ?? Infinity));
  const grid = gridOf({ base: loop.base, rounds });
  const blocks = [
    `## ${text(loop.title)}`,
    outcome(loop),
    table(facts(loop, round)).join('\n'),
    '### Task',
    fenced(loop.task, 4000),
    ...section('The story so far', story(loop), 4000),
    ...section("The writer's summary", summary(round), 2000),
    ...section('Judges, by round', rounds.length > 0 ? table(results(loop, rounds, grid)) : [], 18_000),
    ...section(`What stands against round ${round?.n}`, round ? whatStands(round, grid) : [], 10_000),
    ...section('Tests', round ? tests(round) : [], 6000),
    ...section('Who decided', decisions(loop), 8000),
    ...section('Not covered', gaps(loop, round), 6000),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function outcome(loop: Loop): string {
  if (loop.status === 'approved') return `**Approved.** Every judge passed the draft of round ${loop.resultRound}.`;
  const result = loop.rounds.find(({ n }) => n === loop.resultRound);
  if (loop.status === 'overridden' && result)
    return `**Overridden.** A person shipped the draft of round ${result.n}, although ${shortfall(result)}.`;
  if (loop.status === 'unchanged') return '**Unchanged.** The base already passed, so no writer was called.';
  const goesOn = loop.continuedBy ? ` It goes on as ${text(loop.continuedBy)}.` : '';
  return `**${loop.hasWriter ? 'Not delivered' : 'Not approved'}.** Status: ${describeLoop(loop)}.${goesOn}`;
}

function story({ chain }: Loop): string[] {
  return chain.flatMap((link) => [
    `- ${text(link.id)}: ${text(chainText(link))}`,
    ...link.notes.map(({ by, note }) => `  - ${text(by, 200)} asked: ${text(note, 600)}`),
  ]);
}

function summary(round: Round | undefined): string[] {
  if (!round?.summary) return [];
  const quoted = round.summary.split('\n').map((line) => `> ${text(line, 800)}  `);
  return ['In its own words, which no judge has seen:', '', ...quoted];
}

function facts(loop: Loop, round: Round | undefined): string[][] {
  const isOther = round && loop.resultRound !== null && round.n !== loop.resultRound;
  const rows: [string, string | null | undefined][] = [
    ['Loop', text(loop.id)],
    [
      'Draft',
      round && `\`${round.draft}\` (round ${round.n}${isOther ? `; the result is round ${loop.resultRound}` : ''})`,
    ],
    ['Rubric', `\`${round?.rubricVersion ?? loop.rubric.version}\``],
    ['Base', loop.base.commit && `\`${loop.base.commit}\``],
    ['Round 1', loop.from && text(loop.from)],
    ['Commit', isOther ? null : loop.commit && `\`${loop.commit}\`${loop.branch ? ` on ${text(loop.branch)}` : ''}`],
    ['Spend', `${usd(loop.costUsd)} (${plural(loop.round, 'round')}, budget ${usd(loop.budgetUsd)})`],
    ['Total spend', loop.continues && `${usd(loop.totalCostUsd)} (${plural(loop.chain.length, 'loop')})`],
  ];
  return rows.flatMap(([name, value]) => (value ? [[name, value]] : []));
}

/** Escaped, because GitHub reads what stands between two dollar signs as mathematics. */
function usd(costUsd: number | null): string {
  return costUsd === null ? 'unknown' : text(formatUsd(costUsd));
}

function results({ base }: Loop, rounds: Round[], grid: GridRow[]): string[][] {
  const row = (name: string, ofBase: string, of: (round: Round) => string): string[] => [
    name,
    ofBase,
    ...rounds.map(of),
  ];
  const gate = ({ gate, score }: Pick<Round, 'gate' | 'score'>): string =>
    gate ? `${WORDS[gate === 'passed' ? 'PASS' : 'FAIL']}${score === null ? '' : `, score ${score}`}` : '–';
  const policy = ({ policy }: Round): string =>
    policy ? `${policy.decision}${policy.rating === null ? '' : `, rated ${policy.rating} of 5`}` : '–';
  const versions = new Set(rounds.map(({ rubricVersion }) => rubricVersion));
  return [
    row('Judge', 'Base', ({ n }) => `Round ${n}`),
    row('Draft', '–', ({ draft }) => `\`${short(draft)}\``),
    ...(versions.size > 1 ? [row('Rubric', '–', ({ rubricVersion }) => `\`${short(rubricVersion)}\``)] : []),
    row('Spend', '–', ({ costUsd }) => usd(costUsd)),
    row(`Gate (threshold ${rounds.at(-1)?.threshold})`, gate(base), gate),
    ...(rounds.some((round) => round.policy) ? [row('Policy', '–', policy)] : []),
    ...grid.map((one) => row(nameOf(one), result(one, one.cells.get(0)), ({ n }) => result(one, one.cells.get(n)))),
  ];
}

function nameOf({ kind, id, text: wording, hidden, nit }: GridRow): string {
  if (kind === 'check') return `${hidden ? 'Hidden check' : 'Check'}: ${text(id, 80)}`;
  return kind === 'rule' ? `Policy rule ${id}` : `Item ${id}${nit ? ' (nit)' : ''}: ${text(wording, 120)}`;
}

function result({ hidden }: GridRow, cell: Cell | undefined): string {
  if (!cell) return '–';
  const value = hidden ? null : (cell.metric?.value ?? null);
  return `${WORDS[cell.status]}${value === null ? '' : `, ${value}`}${cell.change === 'regressed' ? ' (regressed)' : ''}`;
}

function whatStands(round: Round, grid: GridRow[]): string[] {
  const unmet = grid.flatMap((row) => {
    const cell = row.cells.get(round.n);
    if (!cell || cell.status === 'PASS') return [];
    const reason = row.hidden || row.kind === 'rule' ? null : cell.reason;
    return [`- ${nameOf(row)} — ${WORDS[cell.status]}${reason ? `: ${text(reason, 600)}` : ''}`];
  });
  // The findings that have no row. A hidden check makes none of these.
  const others = round.findings.filter(({ kind }) => !['check', 'item', 'rule'].includes(kind));
  return [...unmet, ...others.map((one) => `- ${one.kind === 'nit' ? 'Nit: ' : ''}${text(one.text, 400)}`)];
}

function tests({ checks, shownBy }: Round): string[] {
  const retired = checks.flatMap((check) => check.retired ?? []);
  return [
    ...retired.map(({ id, why }) => `- **Retired**: ${text(id, 200)} (${text(why, 200)})`),
    ...shownBy.map((id) => `- Shows the change, by failing on the base's source: ${text(id, 200)}`),
  ];
}

function decisions(loop: Loop): string[] {
  const { acts } = loop;
  const did = {
    ship: 'shipped',
    allow: 'allowed the guarded changes of',
    revise: 'sent back',
    retry: 'retried',
    approve: 'approved',
    reject: 'rejected',
  };
  const accepted = acts.filter((act) => act.accepted);
  // The latest first, so that the act that settled the loop is never the one left out.
  const lines = accepted.toReversed().map(({ kind, by, verified, target, note, at }) => {
    const noun = kind === 'approve' || kind === 'reject' ? 'the rubric version' : 'the draft';
    const what =
      target && /^[\da-f]+$/.test(target) ? ` ${noun} \`${short(target)}\`` : kind === 'revise' ? ' the work' : '';
    const when = `${at.slice(0, 16).replace('T', ' ')} UTC`;
    return `- ${text(by, 200)} (${verified ? 'signed' : 'unverified'}) ${did[kind]}${what}, ${when}${note ? `: ${text(note, 600)}` : '.'}`;
  });
  const refused = acts.filter((act) => act.accepted === false).length;
  const nobody = loop.status === 'approved' ? 'The judges alone: no person acted.' : 'No act was accepted.';
  return [
    ...(lines.length > 0 ? lines : [`- ${nobody}`]),
    ...(refused > 0 ? [`- Refused: ${plural(refused, 'act')}.`] : []),
  ];
}

function gaps(loop: Loop, round: Round | undefined): string[] {
  const dropped = round?.dropped ?? [];
  const wasRetried = loop.acts.some(
    ({ kind, accepted, target }) => kind === 'retry' && accepted && target === round?.draft,
  );
  const all = [
    ...loop.notCovered.map((gap) => text(gap.replaceAll('`', '"'), 600)),
    ...(wasRetried ? ['This draft was judged more than once: a person retried it, and the last result counts.'] : []),
    ...(round && !round.judged ? ['Not every judge had spoken on this draft.'] : []),
    ...(loop.sandbox === 'none' ? ['Commands ran without a sandbox.'] : []),
    ...(dropped.length > 0 ? [`Changes to protected paths were dropped: ${text(dropped.join(', '), 600)}`] : []),
    'Nothing was judged but what the rubric names.',
  ];
  return all.map((gap) => `- ${gap}`);
}
