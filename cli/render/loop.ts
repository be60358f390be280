import type { RubricEdit } from '../../client/api.js';
import { firstLine, formatDuration, gistOf, plural, short } from '../../lib/common/text.js';
import {
  asksLast,
  asksQuestion,
  type LogEntry,
  type Loop,
  type Round,
  summaryToShow,
  totalCostOf,
} from '../../lib/views/loop.js';
import { obstaclesOf } from '../../lib/views/rounds.js';
import {
  chainText,
  deliveryText,
  describeLoop,
  formatUsd,
  placedText,
  shortfall,
  targetText,
  watchText,
} from '../../lib/views/wording.js';
import type { Status } from '../../workflows/loop/status.js';
import type { Line, Style } from '../terminal.js';
import { activityText, actLine, findingLines, testLines } from './events.js';
import { nextCommands } from './next.js';

export const STATUS_STYLES: Record<Status, Style> = {
  running: 'cyan',
  waiting: 'yellow',
  escalated: 'red',
  approved: 'green',
  overridden: 'yellow',
  unchanged: 'green',
  cancelled: 'dim',
  failed: 'red',
};

export function section(title: string, lines: Line[]): Line[] {
  return lines.length > 0 ? ['', [['bold', title]], ...lines] : [];
}

function indented(text: string | null): Line[] {
  return text ? [text.replace(/^/gm, '  ')] : [];
}

/** The round that the outcome speaks of. */
function offeredRound({ status, rounds, resultRound }: Loop): Round | undefined {
  return status === 'running' ? undefined : (rounds.find(({ n }) => n === resultRound) ?? rounds.at(-1));
}

/** How a loop stands, and what to type next. */
export function outcomeLines(loop: Loop): Line[] {
  const untilMs = loop.status === 'running' ? Date.now() : Date.parse(loop.updatedAt);
  const tookMs = untilMs - Date.parse(loop.createdAt);
  const facts = [plural(loop.round, 'round'), formatDuration(Math.max(0, tookMs)), formatUsd(loop.costUsd)];
  const result = loop.rounds.find(({ n }) => n === loop.resultRound);
  const offered = offeredRound(loop);
  const shipper = loop.acts.findLast(({ kind, accepted }) => kind === 'ship' && accepted);
  const stood = loop.status === 'overridden' && result ? obstaclesOf(result) : [];
  const survived = loop.survived.map(
    (one) =>
      `  ${placedText(one)}${one.id.startsWith('f-') ? ` (${one.id})` : ''}${one.sinceRoundOne && loop.round > 1 ? ' (named in round 1)' : ''}`,
  );
  const against = result ? `Still against the best draft, of round ${result.n}` : 'Still standing';
  return [
    [
      ['bold', `${loop.id} `],
      [STATUS_STYLES[loop.status], describeLoop(loop)],
      ['dim', ` (${facts.join(', ')})`],
    ],
    ...indented(activityText(loop)),
    ...(loop.step?.action ? [[['dim', `  ${loop.step.action}`]] satisfies Line] : []),
    ...indented(asksQuestion(loop) ? null : loop.detail),
    ...requestLines(loop),
    ...indented(deliveryText(loop)),
    ...pullRequestLines(loop),
    ...indented(targetText(loop)),
    ...(loop.status === 'overridden' && result ? [`  It is overridden because ${shortfall(result)}.`] : []),
    ...(shipper ? [['  ', ...actLine(shipper)]] : []),
    ...indented(loop.cancelledBy && `${loop.continuedBy ? 'continue' : 'cancel'} by ${loop.cancelledBy.name}`),
    ...section(`The writer's summary of round ${offered?.n}, in its own words`, indented(summaryToShow(loop, offered))),
    ...section('Retired tests', !loop.request && showsRetired(loop) ? retiredLines(offered) : []),
    ...section(
      'Guarded changes, which shipping this draft would allow',
      loop.request || !loop.open ? [] : (offered?.guarded ?? []).slice(0, 20).map((path) => `  ${path}`),
    ),
    ...section(
      'Dropped from the draft',
      (offered?.dropped ?? []).slice(0, 20).map((path) => `  ${path}`),
    ),
    ...(loop.output === null ? [] : section('Output', [loop.output.trimEnd()])),
    ...section(
      'Findings that stood',
      stood.map((text) => `  ${text}`),
    ),
    ...section(loop.hasWriter ? against : 'Findings', survived),
    ...section(
      'Smaller tasks',
      loop.split.map(({ task }, i) => `  ${i + 1}. ${task.split('\n', 1)[0]}`),
    ),
    ...section('Not covered', showsCaveats(loop) ? loop.notCovered.map((text) => `  ${text}`) : []),
    ...section(`The story so far (${formatUsd(totalCostOf(loop.story))} in all)`, loop.story.flatMap(chainLines)),
    ...section(
      'Next',
      nextCommands(loop).map((command) => [['cyan', `  ${command}`]]),
    ),
    ...(loop.url ? ['', [['dim', 'In the Temporal UI: '], loop.url] satisfies Line] : []),
  ];
}

function showsRetired({ status, reason }: Loop): boolean {
  return reason === 'ship' || reason === 'retired' || status === 'approved';
}

/** They say what a pass does not show, so they wait until there is a verdict. */
export function showsCaveats(loop: Loop): boolean {
  return loop.status !== 'running' && loop.status !== 'cancelled' && (!loop.request || asksLast(loop));
}

/** What has come of one act among several. */
export function deliveredLines(loop: Loop): Line[] {
  const result = loop.rounds.find(({ n }) => n === loop.resultRound);
  return [
    ['  ', [STATUS_STYLES[loop.status], describeLoop(loop)]],
    ...indented(loop.detail),
    ...indented(deliveryText(loop)),
    ...(loop.status === 'overridden' && result
      ? [`  It is overridden because ${shortfall(result)}.`, ...obstaclesOf(result).flatMap(indented)]
      : []),
    ...pullRequestLines(loop),
  ];
}

function pullRequestLines(loop: Loop): Line[] {
  const watched = watchText(loop);
  const trouble = [...(loop.watch?.reports ?? []), ...(loop.prProblem === null ? [] : [loop.prProblem])];
  return [
    ...indented(loop.pr && `Its pull request is ${loop.pr}`),
    ...indented(watched && `It ${watched}.`),
    ...trouble.map((text): Line => [['yellow', text.replace(/^/gm, '  ')]]),
  ];
}

function chainLines(link: Loop['chain'][number]): Line[] {
  return [
    `  ${link.id}: ${chainText(link)}`,
    ...(link.from ? [[['dim', `    from ${link.from}`]] satisfies Line] : []),
    ...link.notes.map(({ by, note }): Line => [['dim', `    ${by}: ${firstLine(note, 200)}`]]),
  ];
}

const REQUEST_DIFF_LINES = 200;
const RETIRED_SHOWN = 20;
const ACTS_SHOWN = 20;

/** All that a loop asks: its question, or its guarded changes and retired tests, with its writer's reason. */
export function requestLines(loop: Loop, whose = ''): Line[] {
  const { id, request, requestDiff } = loop;
  if (!request) return [];
  if (asksQuestion(loop)) return section(`The writer's question${whose}`, indented(request.reason));
  const diff = diffLines(requestDiff ?? '');
  const rest = diff.length - REQUEST_DIFF_LINES;
  const cut: Line[] = rest > 0 ? [[['yellow', `… and ${plural(rest, 'more line')}: countersign diff ${id}`]]] : [];
  const ranWith: Line[] = asksLast(loop) ? [[['dim', 'The checks ran with these changes.']]] : [];
  return [
    ...section(`Guarded changes${whose}`, [...ranWith, ...diff.slice(0, REQUEST_DIFF_LINES), ...cut]),
    ...section('Retired tests', asksLast(loop) ? retiredLines(loop.rounds.at(-1)) : []),
    ...section("The writer's reason, in its own words", indented(request.reason || '(none given)')),
  ];
}

function retiredLines(round: Round | undefined): Line[] {
  const retired = (round?.checks ?? []).flatMap((check) => check.retired ?? []);
  const rest = retired.length - RETIRED_SHOWN;
  const lines = retired.slice(0, RETIRED_SHOWN).map(({ id, why }): Line => [`  ${id}`, ['dim', ` (${why})`]]);
  return rest > 0 ? [...lines, `  … and ${rest} more`] : lines;
}

export function statusLines(loop: Loop): Line[] {
  const score = hasScore({ ...loop.base, threshold: loop.rounds[0]?.threshold ?? 100 })
    ? `, score ${loop.base.score}`
    : '';
  return [
    [['bold', loop.title]],
    [['dim', `${loop.source}, under ${loop.rubric.label} (${short(loop.rubric.version)})`]],
    ...(loop.from ? [[['dim', `Round 1 is ${loop.from}.`]] satisfies Line] : []),
    ...(loop.builtOn.length > 0
      ? [
          [
            ['dim', `Its ${loop.hasWriter ? 'base' : 'draft'} holds the results of ${loop.builtOn.join(', ')}.`],
          ] satisfies Line,
        ]
      : []),
    ...(loop.defaults
      ? [[['dim', `Defaults from ${loop.defaults.file}: ${loop.defaults.keys.join(', ')}`]] satisfies Line]
      : []),
    ...(loop.base.gate ? ['', `Base: gate ${loop.base.gate}${score}`] : []),
    ...loop.rounds.flatMap((round) =>
      roundLines(round, round === offeredRound(loop) ? null : summaryToShow(loop, round)),
    ),
    ...section('Acts', actLines(loop)),
    ...section(
      'Warnings',
      loop.warnings.map((text) => [['yellow', `  ${text}`]]),
    ),
    '',
    ...outcomeLines(loop),
  ];
}

function actLines({ acts }: Loop): Line[] {
  const earlier = acts.length - ACTS_SHOWN;
  const lines = acts
    .slice(-ACTS_SHOWN)
    .map((act): Line => ['  ', ...actLine(act), act.note ? ` (${gistOf(act.note)})` : '']);
  return earlier > 0 ? [`  … ${plural(earlier, 'earlier act')}, which --json lists`, ...lines] : lines;
}

/** Where every check has to pass, a score says no more than the verdict. */
function hasScore({ score, threshold }: Pick<Round, 'score' | 'threshold'>): boolean {
  return score !== null && threshold < 100;
}

function roundLines(round: Round, summary: string | null): Line[] {
  const met = (items: Round['items']): string =>
    `${items.filter(({ status }) => status === 'PASS').length}/${items.length}`;
  const facts = [
    `draft ${short(round.draft)}`,
    round.gate && `gate ${round.gate}`,
    hasScore(round) && `score ${round.score}`,
    round.regressed && 'a regression',
    ...round.checks.map(({ name, metric }) => metric && `${name} ${metric.value ?? 'not measured'}`),
    round.items.length > 0 && `items ${met(round.items)}`,
    round.policy && `policy: ${round.policy.decision}`,
  ];
  return [
    `Round ${round.n}: ${facts.filter(Boolean).join(', ')}`,
    ...(summary ? [[['dim', `  the writer says: ${firstLine(summary, 200)}`]] satisfies Line] : []),
    ...testLines(round, '  '),
    ...findingLines(round, '  '),
  ];
}

const STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan', d: 'bold' };

export function diffLines(patch: string): Line[] {
  return patch
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => {
      const style = STYLES[line.charAt(0)];
      return style ? [[style, line]] : line;
    });
}

export function editLines({ version, problem, diff, loosens, locksOut }: RubricEdit): Line[] {
  if (problem) return [[['red', 'The file cannot be approved as it is:']], problem];
  const verdict: Line[] =
    loosens.length > 0
      ? [[['yellow', 'What loosens the bar, or may:']], ...loosens.map((text) => `  - ${text}`)]
      : ['Nothing was found in it that lowers the bar.'];
  const warnings = locksOut.map((text): Line => [['yellow', `If it is approved: ${text}`]]);
  return [
    [['bold', `Version ${short(version)} waits for an owner.`]],
    '',
    ...diffLines(diff),
    '',
    ...verdict,
    ...warnings,
  ];
}

export function logLines({ round, name, text }: LogEntry, hasHeadingAlready = false): Line[] {
  const heading: Line = [['bold', `── ${round === 0 ? 'base' : `round ${round}`}: ${name}`]];
  return [...(hasHeadingAlready ? [] : [heading]), text.trimEnd(), ''];
}
