import { isAtRest, isDelivered } from '../../workflows/loop/status.js';
import { firstLine, short } from '../common/text.js';
import type { Place } from '../judging/verdicts/place.js';
import { asksLast, asksQuestion, can, dismissible, type Loop, type Round } from './loop.js';
import { fenced, folded, section, text } from './markdown.js';
import { checksTable, usd, whatStands } from './report-judges.js';
import { cautions, summary } from './report.js';
import { chainText, describeLoop, placedText } from './wording.js';

// What is said in a pull request's comments. It is public, so it is built from chosen fields, as a report is.

export function findingLine(finding: Place & { forPublic: string }): string {
  return `- ${text(placedText({ ...finding, text: finding.forPublic }), 600)}`;
}

interface Reviewed {
  loop: Loop;
  /** The round that the pull request's head is, at `commit`. */
  round: Round | undefined;
  commit: string;
  isResult: boolean;
  commands: Record<string, string>;
  /** Earlier findings that this round does not have. */
  gone: (Place & { text: string; state: string })[];
}

export function reviewSummary({ loop, round, commit, isResult, commands, gone }: Reviewed): string {
  const that = (state: string): string[] =>
    gone.filter((one) => one.state === state).map((one) => `- ${text(placedText(one), 200)}`);
  const nits = (round?.findings ?? []).filter(({ blocking, kind }) => !blocking && (kind === 'nit' || kind === 'item'));
  const repair =
    loop.hasWriter && isDelivered(loop)
      ? 'Its repair has not been pushed.'
      : `The loop is ${text(describeLoop(loop))}.`;
  return [
    `### Countersign: ${commit} is ${isResult ? loop.status : 'not approved'}`,
    ...(isResult || loop.reason === 'cap' ? [] : [repair]),
    ...section(
      'Look at this',
      round ? [...whatStands(round), ...notAllowed(loop, round), ...cautions(round, NOTHING_ALLOWED)] : [],
      7000,
    ),
    ...section('Mended', that('mended'), 2000),
    ...section('No longer found', that('withdrawn'), 1000),
    ...section('Found earlier, and not judged again', that('unjudged'), 1000),
    ...folded('Checks and nits', [
      ...section('Checks', round ? checksTable(loop, round, commands) : [], 2000),
      ...section('Nits', nits.map(findingLine), 2000),
    ]),
  ].join('\n\n');
}

function notAllowed(loop: Loop, round: Round | undefined): string[] {
  const paths = loop.request?.paths ?? round?.guarded ?? [];
  return paths.map((path) => `- **Guarded, and not yet allowed:** ${text(path)}`);
}

const NOTHING_ALLOWED = { allowed: [], opened: [] };

export interface Watched {
  /** The loop that the pull request goes on from. */
  loop: Loop;
  watch: NonNullable<Loop['watch']>;
  /** Why no follow-up begins. */
  hold: string | null;
  /** Of the draft that waits, against the pull request's base. */
  patch: string;
  /** Whether the branch has the loop's result. */
  isPushed: boolean;
  commentsCanAct: boolean;
}

const ENDINGS = {
  merged: 'the pull request is merged',
  closed: 'the pull request is closed',
  cancelled: 'it was cancelled',
};

export function watchSummary(watched: Watched): string {
  const { loop, watch, hold } = watched;
  const story = loop.story.map(
    (one) => `- ${text(one.id)}: ${text(chainText(one))}${one.from ? `. From ${text(one.from)}.` : ''}`,
  );
  const record = folded('The story so far', [
    ...section('Loops', story, 3000),
    watch.spentUsd === null
      ? 'What follow-ups have cost is not known.'
      : `Follow-ups have spent ${usd(watch.spentUsd)} of ${usd(watch.budgetUsd)}.`,
  ]);
  if (watch.state !== 'open')
    return [`### Countersign has stopped watching: ${ENDINGS[watch.state]}`, ...record].join('\n\n');
  return [
    '### Countersign is watching',
    ...(hold === null ? [] : [`**It has paused.** ${text(hold, 600)}`]),
    ...standing(watched),
    ...section(
      'Left alone',
      watch.reports.map((report) => `- ${text(report)}`),
      2000,
    ),
    ...record,
  ].join('\n\n');
}

/** The round that a person is asked about. Round 1 is the branch as it is, so it gives way to a writer's. */
export function roundInQuestion({ rounds, roundToShip }: Loop): Round | undefined {
  return rounds.find(({ n }) => n === roundToShip && n > 1) ?? rounds.at(-1);
}

function standing(watched: Watched): string[] {
  const { loop, isPushed } = watched;
  if (isDelivered(loop) && !isPushed) return [`${text(loop.id)} has a result, which has not been pushed.`];
  if (isDelivered(loop))
    return [
      `The commit ${loop.commit} is ${loop.status}. It answers failed CI, conflicts, and comments by people with write access.`,
    ];
  if (!isAtRest(loop)) return [`${text(loop.id)} is at work on ${text(loop.from ?? 'the pull request')}.`];

  const round = roundInQuestion(loop);
  const isJudged = !loop.request || asksLast(loop);
  const verdicts = round && isJudged ? [...whatStands(round), ...cautions(round, NOTHING_ALLOWED)] : [];
  const facts = [...notAllowed(loop, round), ...verdicts];
  const diff = (!isJudged && loop.requestDiff) || watched.patch;
  return [
    `**${text(loop.id)} needs a person.** It is ${text(describeLoop(loop))}. Nothing of it has been pushed.`,
    ...section('Look at this', facts, 4000),
    ...section(
      asksQuestion(loop) ? 'The question' : 'What it has done',
      summary(loop.request?.reason ?? round?.summary ?? null),
      2000,
    ),
    ...folded('The diff', diff ? [fenced(diff, 14_000, 'diff')] : []),
    ...section('To answer', answers(watched, round), 2000),
  ];
}

function answers({ loop, commentsCanAct }: Watched, round: Round | undefined): string[] {
  const elsewhere = `\`countersign status ${loop.id}\``;
  if (!commentsCanAct) return [`The rubric's owners sign their acts, so no comment can answer. See ${elsewhere}.`];
  const isOverride = round && !loop.approvableRounds.includes(round.n) && loop.reason !== 'ship';
  const isUnchanged = loop.status === 'escalated' && round?.draft === loop.rounds[0]?.draft;
  const offers: [boolean, string, string][] = [
    [
      can(loop, 'allow'),
      `allow ${short(loop.rounds.at(-1)?.draft ?? '')}`,
      asksLast(loop) ? 'accepts all of that, and pushes it' : 'lets the guarded changes be run and judged',
    ],
    [
      can(loop, 'ship') && loop.reason !== 'permission' && !isUnchanged,
      `ship ${short(round?.draft ?? '')}`,
      isOverride ? 'pushes it over its judges' : 'accepts and pushes it',
    ],
    [can(loop, 'answer') || can(loop, 'resume'), 'revise TEXT', 'answers the writer'],
    [can(loop, 'refuse') || can(loop, 'send-back'), 'revise TEXT', 'sends it back'],
    ...(can(loop, 'dismiss') ? dismissible(loop) : []).map(({ id, title }): [boolean, string, string] => [
      true,
      `dismiss ${id} WHY`,
      `sets aside "${text(title ?? '', 120)}"`,
    ]),
    [can(loop, 'retry-step') || can(loop, 'retry-judges') || can(loop, 'retry-gate'), 'retry', 'tries again'],
  ];
  const commands = offers
    .filter(([applies]) => applies)
    .map(([, command, effect]) => `- \`/countersign ${command}\` ${effect}.`);
  return [
    ...(commands.length > 0 ? ['An owner can comment:', '', ...commands, ''] : []),
    loop.status === 'escalated'
      ? 'Any other comment gives its writer more rounds, with that as a note.'
      : `Other comments wait until this is answered. ${elsewhere} tells more.`,
  ];
}

/** For the people whose comments a follow-up has dealt with. */
export function answerOf(loop: Loop, hasChanged: boolean): string {
  const round = loop.rounds.find(({ n }) => n === loop.resultRound);
  const words = round?.summary ?? null;
  const approval = round?.items.length
    ? 'The judges have approved it.'
    : 'The checks pass. No reviewer has judged whether it does what you ask.';
  const lead = hasChanged
    ? `The follow-up for this has pushed ${loop.commit}. ${loop.status === 'approved' ? approval : 'A person has shipped it over the judges.'}`
    : `Nothing was changed for this. The commit is still ${loop.commit}.`;
  return [lead, summary(words && words.slice(0, 3000)).join('\n')].filter(Boolean).join('\n\n');
}

export function refusalOf(reason: string): string {
  return `That did not count: ${text(firstLine(reason, 600), 600)}`;
}
