import { firstLine, plural, short, some } from '../../lib/common/text.js';
import { type Finding, JUDGE_OF } from '../../lib/judging/verdicts/findings.js';
import type { Opinion } from '../../lib/judging/verdicts/verdict.js';
import {
  type Act,
  type BaseCheck,
  isDismissible,
  type Loop,
  type LoopEvent,
  type LoopSummary,
  type Round,
} from '../../lib/views/loop.js';
import { describeDelay, formatUsd, placedText, redBaseNote, STATE_WORDS, timeSince } from '../../lib/views/wording.js';
import { failingLines } from '../../lib/views/rounds.js';
import type { StepName } from '../../workflows/loop/decide.js';
import type { Judge } from '../../workflows/loop/state.js';
import { describeStatus } from '../../workflows/loop/status.js';
import type { Line, Style } from '../terminal.js';

const DOING: Record<StepName, string> = {
  write: 'writing',
  gate: 'running the checks',
  evidence: 'capturing evidence',
  review: 'reviewing',
  policy: 'judging against the policy',
  split: 'proposing smaller tasks',
  deliver: 'delivering',
};
const FINDINGS_SHOWN = 10;
const RED_TESTS_SHOWN = 5;

function stepText({ name, round }: { name: StepName; round: number }, maxRounds: number): string {
  return `${round === 0 ? 'base' : `round ${round}/${maxRounds}`}: ${DOING[name]}`;
}

/** What a running loop does or waits for, and for how long. */
export function activityText({ step, waitingFor, maxRounds }: LoopSummary): string | null {
  const delay = waitingFor && describeDelay(waitingFor);
  if (!step) return delay;
  return delay ? `${stepText(step, maxRounds)}, ${delay}` : `${stepText(step, maxRounds)} (${timeSince(step.since)})`;
}

export function liveLine(loop: LoopSummary): Line {
  return [
    ['cyan', `… ${activityText(loop) ?? describeStatus(loop)}`],
    ['dim', `  ${timeSince(loop.createdAt)} in all, ${formatUsd(loop.costUsd)}`],
    loop.step?.action ? `  ${loop.step.action}` : '',
  ];
}

/** In a terminal the live line shows each step, so only what came of it stays. */
export function eventLines(event: LoopEvent, loop: Loop, isLive: boolean): Line[] {
  const seconds = Math.max(0, Math.round((Date.parse(event.at) - Date.parse(loop.createdAt)) / 1000));
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`.padStart(5);
  const line = (...parts: Exclude<Line, string>): Line => [['dim', `${clock}  `], ...parts];
  const who = (round: number): string => (round === 0 ? 'base' : `round ${round}/${loop.maxRounds}`);
  switch (event.kind) {
    case 'started':
      return [
        line('loop ', ['bold', loop.id], `: ${loop.title}`),
        ...(loop.from ? [line(['dim', `round 1 is ${loop.from}`])] : []),
      ];
    case 'step': {
      const text = stepText({ name: event.step, round: event.round }, loop.maxRounds);
      return isLive && event.attempt === 1
        ? []
        : [line(['dim', event.attempt > 1 ? `${text} (attempt ${event.attempt})` : text])];
    }
    case 'draft':
      return [line(`${who(event.round)}: draft ${short(event.draft)}, ${plural(event.files, 'file')} changed`)];
    case 'verdict': {
      const round = loop.rounds.find(({ n }) => n === event.round);
      const said = `${event.judge} ${event.passed ? 'passed' : 'did not pass'}`;
      const remarks = [
        // Where every check has to pass, a score says no more than the verdict.
        !event.summary.endsWith(', threshold 100') && event.summary,
        event.judge === 'gate' && round?.regressed && 'a regression',
        event.spentUsd > 0 && `${formatUsd(event.spentUsd)} so far`,
      ].filter(Boolean);
      const head = line(
        `${who(event.round)}: `,
        [event.passed ? 'green' : 'red', said],
        remarks.length > 0 ? ` (${remarks.join(', ')})` : '',
      );
      const failing =
        event.round === 0 && event.judge === 'gate' ? loop.base.checks.filter(({ passed }) => !passed) : [];
      const redBase = failing.length > 0 ? redBaseNote(loop) : null;
      return [
        head,
        ...failing.flatMap((check) => redCheckLines(check, '         ')),
        ...(redBase ? [[['yellow', `         ${redBase}`]] satisfies Line] : []),
        ...(round && event.judge === 'gate' ? testLines(round, '         ') : []),
        ...(round ? findingLines(round, '         ', event.judge) : []),
      ];
    }
    case 'attempt-failed':
      return [line(['yellow', `${who(event.round)}: ${event.message}`])];
    case 'act':
      return [line(...actLine({ ...event, kind: event.act }))];
    case 'warning':
      return [line(['yellow', `warning: ${event.text}`])];
    case 'status':
      return event.reason === 'limit'
        ? [line(['yellow', `${describeStatus(event)}. ${firstLine(event.detail ?? '', 200)}`])]
        : [];
  }
}

/** An agent that is to do the work may read this, so a hidden check's tests are not named. */
function redCheckLines({ name, problem, hidden, tests, failedTests, lastLines }: BaseCheck, indent: string): Line[] {
  const shown = hidden ? [] : failedTests.slice(0, RED_TESTS_SHOWN);
  const more = hidden ? 0 : (tests?.failed ?? 0) - shown.length;
  return [
    `${indent}${name}: ${problem}`,
    ...shown.map(({ id, message }): Line => [
      `${indent}  `,
      ['red', '✗ '],
      firstLine(message ? `${id}: ${message}` : id, 200),
    ]),
    ...(more > 0 ? [`${indent}  … and ${more} more`] : []),
    ...outputLines(lastLines, indent),
  ];
}

function outputLines(lines: string[], indent: string): Line[] {
  return lines.map((text): Line => [`${indent}  `, ['dim', `| ${text}`]]);
}

/** What a round did to the tests. */
export function testLines({ retired, shownBy, checks }: Round, indent: string): Line[] {
  const flaky = checks.filter((check) => check.flaky).map(({ name }) => name);
  const line = (style: Style, label: string, ids: string[]): Line[] =>
    ids.length > 0 ? [[indent, [style, `${label}: `], firstLine(some(ids, 3), 400)]] : [];
  return [
    ...line('yellow', 'retired', retired),
    ...line('dim', 'shown by', shownBy),
    ...line('yellow', 'flaky', flaky),
  ];
}

export function findingLines(round: Round, indent: string, judge?: Judge): Line[] {
  const ofJudge = ({ kind }: Pick<Finding, 'kind'>): boolean => judge === undefined || JUDGE_OF[kind] === judge;
  const lineOf = (finding: Round['findings'][number]): Line => [
    indent,
    finding.blocking ? ['red', `✗ ${STATE_WORDS[finding.state]}: `] : ['dim', '· nit: '],
    firstLine(placedText(finding).replaceAll('\n', ' '), 800),
    ['dim', isDismissible(finding) ? ` (${finding.id})` : ''],
  ];
  const findings = round.findings.filter(ofJudge);
  const others = [
    ...findings
      .filter((finding) => !isDismissible(finding))
      .map((finding) => [lineOf(finding), ...outputLines(failingLines(round, finding), indent)]),
    ...(ofJudge({ kind: 'item' }) ? setAside(round) : []).map((text): Line[] => [
      [indent, ['dim', `· ${firstLine(text, 300)}`]],
    ]),
    ...round.fixed
      .filter(ofJudge)
      .map(({ text }): Line[] => [[indent, ['green', '✓ fixed: '], ['dim', firstLine(text, 100)]]]),
  ];
  const more = others.length > FINDINGS_SHOWN ? [`${indent}… and ${others.length - FINDINGS_SHOWN} more`] : [];
  // A hundred failing tests may have one cause. Each finding of a reviewer has its own.
  return [...findings.filter(isDismissible).map(lineOf), ...others.slice(0, FINDINGS_SHOWN).flat(), ...more];
}

function setAside({ items, dismissed, withdrawn }: Round): string[] {
  const unproven = items
    .flatMap((item): Opinion[] => item.votes ?? [item])
    .flatMap((opinion) => opinion.withdrawn ?? []);
  return [
    ...unproven.map((reason) => `withdrawn, as its proof showed nothing: ${reason}`),
    ...withdrawn.map(({ title, reason }) => `withdrawn, although its proof fails: ${title}: ${reason}`),
    ...dismissed.map(({ title, by, note }) => `dismissed by ${by}: ${title}: ${note}`),
  ];
}

export function actLine(act: Pick<Act, 'kind' | 'by' | 'accepted' | 'reason'> & Partial<Act>): Exclude<Line, string> {
  const trust = act.accepted && act.verified !== undefined ? ` (${act.verified ? 'signed' : 'unverified'})` : '';
  const head = `${act.kind} by ${act.by}${trust}: `;
  if (act.accepted === null)
    return [head, ['yellow', 'recorded, but no worker has answered. It is carried out as soon as one runs.']];
  return [head, act.accepted ? ['green', 'accepted'] : ['red', `refused: ${act.reason}`]];
}
