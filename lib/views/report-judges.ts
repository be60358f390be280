import { plural } from '../common/text.js';
import { claimsOf, defectsOf } from '../judging/verdicts/defects.js';
import { placedReason } from '../judging/verdicts/findings.js';
import { namedVotes } from '../judging/verdicts/panel.js';
import { proofText } from '../judging/verdicts/proven.js';
import type { CheckResult, Defect, ItemStatus, JudgedItem, Opinion } from '../judging/verdicts/verdict.js';
import { type Cell, gridOf, type GridRow } from './grid.js';
import type { Loop, Round } from './loop.js';
import { table, text } from './markdown.js';
import { formatUsd, placedText } from './wording.js';

// What the judges said, for a report. Of a policy and of a hidden check, only the result is told.

const HIDDEN_CHECK = 'A hidden check';

const WORDS: Record<ItemStatus, string> = {
  PASS: 'pass',
  FAIL: '**fail**',
  BLOCKED: '**not settled**',
  NEEDS_HUMAN: '**needs a person**',
};

export function checksTable({ base }: Loop, round: Round, commands: Record<string, string>): string[] {
  const rows = round.checks.map((check) => {
    const before = base.checks.find(({ name }) => name === check.name);
    const command = check.hidden ? '–' : text(commands[check.name] ?? '–', 200);
    return [
      check.hidden ? HIDDEN_CHECK : text(check.name, 80),
      command,
      checkResult(check),
      before ? checkResult(before) : '–',
    ];
  });
  return rows.length > 0 ? table([['Check', 'Command', 'Result', 'On the base'], ...rows]) : [];
}

export function checkResult({ passed, hidden, tests, metric, flaky }: Omit<CheckResult, 'excerpt'>): string {
  const word = WORDS[passed ? 'PASS' : 'FAIL'];
  if (hidden) return word;
  const facts = [
    tests && `${plural(tests.passed, 'test')} passed`,
    tests?.failed && `${tests.failed} failed`,
    tests?.skipped && `${tests.skipped} skipped`,
    metric && `measured ${metric.value ?? 'nothing'}`,
    flaky && 'only on a retry',
  ].filter(Boolean);
  return facts.length > 0 ? `${word}: ${facts.join(', ')}` : word;
}

export function reviewLines({ items, policy, findings }: Round): string[] {
  const nits = findings.filter(({ kind }) => kind === 'nit');
  return [
    ...items.flatMap((item) => [`- ${text(item.text, 200)}${item.nit ? ' (nit)' : ''}`, ...opinionLines(item)]),
    ...nits.map((nit) => `- Nit: ${text(nit.text, 400)}`),
    ...(policy ? [`- The policy, whose rules are not shown: ${policy.decision}.`] : []),
  ];
}

/** A panel that passes an item speaks with one voice. Otherwise each reviewer is heard, and then each finding. */
function opinionLines(item: JudgedItem): string[] {
  const votes = namedVotes(item.votes ?? []);
  const isPlainPass =
    votes.every(({ status, withdrawn }) => status === 'PASS' && withdrawn === undefined) && item.status === 'PASS';
  const heard =
    votes.length === 0 ? linesOf('', item) : votes.flatMap((vote) => linesOf(`${text(vote.name, 80)}: `, vote));
  return [
    ...(votes.length > 0 && isPlainPass ? linesOf(`all ${votes.length} reviewers `, item) : heard),
    ...defectsOf(item).map(defectLine),
  ];
}

function linesOf(who: string, opinion: Opinion): string[] {
  const { status, reason, withdrawn } = opinion;
  const why = reason === '' || status === 'FAIL' ? '' : `: ${text(reason, 600)}`;
  return [
    `  - ${who}${WORDS[status]}${why}`,
    ...(withdrawn === undefined ? [] : [`    - Withdrawn, after its proof showed nothing: ${text(withdrawn, 400)}`]),
  ];
}

function defectLine(defect: Defect): string {
  const remarks = [proofText(defect), defect.dismissed && 'dismissed'].filter(Boolean).join('; ');
  const title = defect.title === undefined ? '' : `**${text(defect.title, 200)}** `;
  const reasons = [...new Set(claimsOf(defect).map(placedReason))].map((reason) => text(reason, 600));
  return `  - ${title}${remarks && `(${remarks}) `}${reasons.join(' ')}`;
}

/** What keeps a round from passing by itself. */
export function whatStands(round: Round): string[] {
  const blocking = round.findings.filter((finding) => finding.blocking && finding.kind !== 'rule');
  const unsettled = round.items.filter(({ status, nit }) => status === 'BLOCKED' && !nit);
  const unmet = (round.policy?.rules ?? []).filter(({ status }) => status !== 'PASS');
  return [
    ...blocking.map((one) => text(placedText({ ...one, text: one.forPublic }), 600)),
    ...unsettled.map(({ id, reason }) => `Item ${id} could not be settled: ${text(reason, 600)}`),
    ...unmet.map(({ id, status }) => `Policy rule ${id}: ${WORDS[status]}`),
  ].map((line) => `- **Stands against it:** ${line}`);
}

/** Escaped, because GitHub reads what stands between two dollar signs as mathematics. */
export function usd(costUsd: number | null): string {
  return costUsd === null ? 'unknown' : text(formatUsd(costUsd));
}

/** Only the judges that some round did not satisfy: the others would be a row of "pass". */
export function roundsTable({ base }: Loop, rounds: Round[]): string[] {
  if (rounds.length < 2) return [];
  const hasFailed = ({ cells }: GridRow): boolean => [...cells].some(([n, cell]) => n > 0 && cell.status !== 'PASS');
  const row = (name: string, of: (round: Round) => string): string[] => [name, ...rounds.map(of)];
  const gate = ({ gate, score }: Round): string =>
    gate ? `${WORDS[gate === 'passed' ? 'PASS' : 'FAIL']}${score === null ? '' : `, score ${score}`}` : '–';
  return table([
    row('Judge', ({ n }) => `Round ${n}`),
    row(`Gate (threshold ${rounds.at(-1)?.threshold})`, gate),
    ...gridOf({ base, rounds })
      .filter(hasFailed)
      .map((one) => row(nameOf(one), ({ n }) => result(one, one.cells.get(n)))),
    row('Spend', ({ costUsd }) => usd(costUsd)),
  ]);
}

function nameOf({ kind, id, text: wording, hidden, nit }: GridRow): string {
  if (kind === 'check') return hidden ? HIDDEN_CHECK : `Check: ${text(id, 80)}`;
  return kind === 'rule' ? `Policy rule ${id}` : `Item ${id}${nit ? ' (nit)' : ''}: ${text(wording, 120)}`;
}

function result({ hidden }: GridRow, cell: Cell | undefined): string {
  if (!cell) return '–';
  const value = hidden ? null : (cell.metric?.value ?? null);
  return `${WORDS[cell.status]}${value === null ? '' : `, ${value}`}${cell.change === 'regressed' ? ' (regressed)' : ''}`;
}
