import { describeStatus, type LoopStatus } from '../../workflows/loop/status.js';
import type { Delay } from '../common/delay.js';
import { formatDuration, plural, shellQuote, short, some } from '../common/text.js';
import { findingsOf, type FindingState } from '../judging/verdicts/findings.js';
import { type Place, placePrefix } from '../judging/verdicts/place.js';
import type { Verdicts } from '../judging/verdicts/verdict.js';
import { isBuiltin } from '../rubric/rubric.js';
import type { Rebinding } from '../spec/spec.js';
import type { Dropped } from '../workspace/draft.js';
import { asksLast, asksQuestion, HAS_QUESTION, type Loop, type LoopSummary, type Round } from './loop.js';

export function formatUsd(costUsd: number | null): string {
  return costUsd === null ? 'cost unknown' : `$${costUsd.toFixed(2)}`;
}

export function droppedWarning(round: number, dropped: Dropped[]): string {
  const listed = some(dropped.map(({ path, reason }) => `${path} (${reason})`));
  const lift = " To allow such a change, run with --unprotect GLOB, or put '!GLOB' under `protect` in the rubric.";
  const canBeOpened = dropped.some((one) => one.canBeOpened);
  if (dropped.some(({ isLost }) => isLost)) return `Changes of round ${round} were dropped: ${listed}.`;
  return `Round ${round} changed locked paths, and those changes were dropped: ${listed}.${canBeOpened ? lift : ''}`;
}

/** Why a shipped draft ends as overridden. */
export function shortfall({ passed, sentBack }: Pick<Round, 'passed' | 'sentBack'>): string {
  if (sentBack.length > 0) return 'it had been sent back';
  return passed ? 'the rubric had been edited since it passed' : 'it had not passed';
}

export const CHANGES_REQUESTED = 'changes requested';

/** Whether it is a review that has found something. That is its answer, and no failure of the loop. */
export function requestsChanges({ hasWriter, reason }: Pick<Loop, 'hasWriter' | 'reason'>): boolean {
  return !hasWriter && reason === 'cap';
}

/** Whether a loop waits only for an answer, as far as a list tells. */
export function hasQuestion({ reason, detail }: Pick<LoopSummary, 'reason' | 'detail'>): boolean {
  return reason === 'permission' && detail === HAS_QUESTION;
}

/** As `describeStatus`, with what only the whole loop tells. */
export function describeLoop(loop: Loop): string {
  if (requestsChanges(loop)) return CHANGES_REQUESTED;
  if (asksQuestion(loop)) return 'waiting: the writer has a question';
  const last = loop.rounds.at(-1);
  if (loop.reason === 'ship' && last?.doubts.length)
    return 'waiting (ship): the checks cannot tell whether the draft is right, so a person decides';
  if (loop.reason === 'permission' && asksLast(loop))
    return `waiting (permission): no judge objects, and its guarded changes${last?.retired.length ? ' and retired tests' : ''} need your permission`;
  if (loop.reason === 'permission') return 'waiting (permission): a change needs your permission before it is run';
  if (loop.status === 'unchanged' && last) return 'unchanged: the reviewer agrees that the task is already done';
  if (loop.status === 'cancelled' && loop.continuedBy) return `cancelled: it goes on as ${loop.continuedBy}`;
  return describeStatus(loop);
}

/** For a loop's row. Its own status says nothing of a repair that has landed in its place. */
export function landedText({ landed, overriddenRepair }: LoopSummary): string | null {
  if (!landed) return null;
  return overriddenRepair ? 'its overridden repair landed' : 'landed';
}

/** What became of a loop's result in git, or null where it has none. */
export function deliveryText(loop: Loop): string | null {
  const { status, resultRound, commit, branch, landed, overriddenRepair, from, hasWriter } = loop;
  if (commit && landed && overriddenRepair)
    return `Round ${resultRound} is commit ${short(commit)}. What has landed is its repair ${overriddenRepair}, which was overridden and not approved.`;
  // Its branch may have been pruned.
  if (commit && branch && landed) return `Round ${resultRound} is commit ${short(commit)}, which has landed.`;
  if (commit && branch) return `Round ${resultRound} is commit ${short(commit)} on the branch ${branch}.`;
  if (hasWriter || status !== 'approved') return null;
  return `Every judge passed ${from}${commit ? `, at ${short(commit)}` : ''}. Nothing was changed.`;
}

const WATCH_ENDINGS = { merged: 'has been merged', closed: 'has been closed', cancelled: 'is no longer watched' };

/** How a loop's pull request stands, after the words "Its pull request". Null where nothing is known of that. */
export function watchText({ watch }: Pick<Loop, 'watch'>): string | null {
  if (!watch) return null;
  if (watch.state !== 'open') return WATCH_ENDINGS[watch.state];
  if (watch.spentUsd === null) return 'is watched, and what its follow-ups have cost is not known';
  return `is watched, and its follow-ups have spent ${formatUsd(watch.spentUsd)} of ${formatUsd(watch.budgetUsd)}`;
}

export function whyNoCommit(loop: Pick<Loop, 'id' | 'status' | 'reason'>): string {
  if (loop.status === 'approved' || loop.status === 'overridden')
    return 'What it judged was not committed as it is. Commit it, and review that.';
  return `It is ${describeStatus(loop)}. See \`countersign status ${loop.id}\`.`;
}

/** One loop of a chain, in a few words. */
export function chainText({ status, reason, round, commit, costUsd }: Loop['chain'][number]): string {
  const ending = `${status}${reason ? ` (${reason})` : ''}${commit ? ` at ${short(commit)}` : ''}`;
  return `${ending}, ${plural(round, 'round')}, ${formatUsd(costUsd)}`;
}

/** A finding's text, after its file and line. */
export function placedText(finding: Place & { text: string }): string {
  return `${placePrefix(finding)}${finding.text}`;
}

/** One judge's verdict, in a few words. */
export function describeVerdict(verdicts: Verdicts): { passed: boolean; summary: string } {
  const { gate, evidence, review, policy } = verdicts;
  if (gate)
    return {
      passed: gate.passed,
      summary: gate.score === null ? 'no checks' : `score ${gate.score}, threshold ${gate.threshold}`,
    };
  if (evidence)
    return { passed: !evidence.failure, summary: evidence.failure?.problem ?? plural(evidence.files.length, 'file') };
  const items = (review ?? policy)?.items ?? [];
  const unsettled = items.filter(
    ({ status, nit }) => !nit && (status === 'BLOCKED' || status === 'NEEDS_HUMAN'),
  ).length;
  const met = `${items.filter(({ status }) => status === 'PASS').length} of ${plural(items.length, policy ? 'rule' : 'item')} met`;
  const passed = unsettled === 0 && !findingsOf(verdicts).some(({ blocking }) => blocking);
  return { passed, summary: unsettled > 0 ? `${met}, ${unsettled} ${policy ? 'for a person' : 'blocked'}` : met };
}

export const STATE_WORDS: Record<FindingState, string> = {
  new: 'new',
  existing: 'also on the base',
  repeated: 'repeated',
  returned: 'returned',
};

const DELAYS: Record<Delay, string> = {
  start: 'its workflow to be started',
  worker: 'a worker with a free slot',
  after: 'the steps before it',
  slot: 'a free check slot',
  git: 'git',
  setup: "the rubric's setup",
  base: "another loop's checks of the same base",
  port: "another check to free its server's port",
};

export function timeSince(at: string): string {
  return formatDuration(Math.max(1000, Date.now() - Date.parse(at)));
}

/** As in `waiting for git (2m)`. */
export function describeDelay({ what, since }: NonNullable<LoopSummary['waitingFor']>): string {
  return `waiting for ${DELAYS[what]} (${timeSince(since)})`;
}

/** As in `fix-1 is escalated (cap): …`, with where to read more. */
export function standingOf(loop: Pick<LoopSummary, 'id' | 'status' | 'reason'>): string {
  return `${loop.id} is ${describeStatus(loop)}. See \`countersign status ${loop.id}\`.`;
}

/** How a loop's target has moved, and what that means for its result. */
export function targetText({ id, target, pr }: Loop): string | null {
  if (!target) return null;
  const command = pr ? `countersign pr ${id} --refresh` : `countersign land ${id}`;
  const moved = `${target.branch} has gained ${plural(target.commits, 'commit')} since the base.`;
  switch (target.result) {
    case null:
      return moved;
    case 'landed':
      return `${target.branch} has this result.`;
    case 'merges':
      return `${moved} The result still merges, but it was not judged on top of that: \`${command}\` runs the checks there.`;
    case 'conflicts':
      return `${moved} The result conflicts with that in ${some(target.conflicts)}: \`${command}\` repairs it.`;
  }
}

export function reboundWarning({ changed }: Rebinding): string {
  return `From now on the loop has another shell's value, or none, for ${some(changed, 20)}.`;
}

/** Why a step of a plan cannot begin, where a loop before it gets no further without a person. */
export function whyStepWaits(before: LoopStatus & { id: string; waitsOn?: string[] | null }): string {
  if (!before.waitsOn)
    return `${standingOf(before)}\nThis step goes on once that is ${before.open ? 'shipped or continued' : 'continued'}.`;
  if (before.open) return `${standingOf(before)}\nThis step begins once that one has finished.`;
  return `${before.id} was cancelled before it began, so this step never will. Cancel it, give both new ids in the batch file, and run that again.`;
}

/** An option that would help a loop that continues this one, and why. */
interface Hint {
  flag: string;
  why: string;
}

/** For a loop that has escalated, or waits at a red base. */
export function hintsFor(loop: Loop): Hint[] {
  const round = loop.rounds.find(({ n }) => n === loop.resultRound) ?? loop.rounds.at(-1);
  const openable = [...new Set(loop.rounds.flatMap((one) => one.openable))];
  const redOnBase = loop.base.checks.filter(isRed);
  const stillRed = (round?.checks ?? (loop.reason === 'base' ? redOnBase : [])).filter(
    ({ name, passed }) => !passed && redOnBase.some((one) => one.name === name),
  );
  const hints: [boolean, Hint][] = [
    [
      stillRed.length > 0 && redOnBase.some(hasEnded) && !loop.allowFailing,
      { flag: '--allow-failing', why: 'if what fails on the base is no part of the task' },
    ],
    [
      stillRed.length > 0 && canChooseCheck(loop),
      { flag: '--check CMD', why: 'if another command tests this project' },
    ],
    [
      stillRed.some(({ failedHeldRun }) => failedHeldRun),
      { flag: '--unprotect GLOB', why: 'if the task is to correct the tests that fail on the base' },
    ],
    [
      // It needs a person to ship the draft.
      openable.length > 0 && loop.shipIt !== 'off',
      {
        flag: openable
          .slice(0, 3)
          .map((path) => `--unprotect ${shellQuote(path)}`)
          .join(' '),
        why: 'if the task needs what was dropped',
      },
    ],
    [
      loop.shipIt === 'off' && (loop.reason === 'retired' || loop.reason === 'undecided' || openable.length > 0),
      { flag: '--ship-it allowed', why: 'so that a person can be asked' },
    ],
    [
      loop.reason === 'budget',
      { flag: `--budget ${loop.budgetUsd * 2}`, why: 'to let it spend more than this one could' },
    ],
    [loop.reason === 'timeout', { flag: '--wait-for DURATION', why: 'to let it wait longer' }],
  ];
  return hints.filter(([applies]) => applies).map(([, hint]) => hint);
}

/** Only a built-in rubric takes `--check`. */
export function canChooseCheck({ rubric }: Loop): boolean {
  return isBuiltin(rubric.label);
}

/** Said as soon as the base's checks have run, while stopping the loop is still cheap. */
export function redBaseNote(loop: Loop): string | null {
  const { base, allowFailing } = loop;
  const red = base.checks.filter(isRed);
  if (base.gate !== 'failed' || red.length === 0) return null;
  if (!red.some(hasEnded))
    return "The base's checks did not finish, so a draft has to mend that. If they are only slow, raise their `timeout`.";
  if (allowFailing && red.some(({ tests }) => !tests?.failed))
    return 'These checks fail before any work, and no report tells which tests do. If they still fail on the draft, you decide.';
  if (allowFailing)
    return 'These checks fail before any work. What fails there may go on failing, and nothing else may.';
  const why = red.some(({ tests }) => !tests?.failed) ? ` \`countersign log ${loop.id}\` has their output.` : '';
  const options = canChooseCheck(loop) ? '--allow-failing or --check CMD' : '--allow-failing';
  return `These checks fail before any work, so a draft has to mend that too. If that is not the task, cancel and run with ${options}.${why}`;
}

type Check = Loop['base']['checks'][number];

function isRed({ passed, hidden }: Check): boolean {
  return !passed && !hidden;
}

/** `--allow-failing` does not cover a check that timed out. */
function hasEnded({ exitCode }: Check): boolean {
  return exitCode !== null;
}
