import { isApproved } from '../../workflows/loop/decide.js';
import { passes, type RubricStanding } from '../../workflows/loop/state.js';
import { fingerprint, firstLine } from '../common/text.js';
import { dismissedIn, titleOf } from '../judging/verdicts/defects.js';
import {
  dropFindings,
  type Finding,
  findingsOf,
  ITS_OUTPUT,
  JUDGE_OF,
  noteFinding,
  stateOf,
  UNCHANGED,
  unfinishedFinding,
} from '../judging/verdicts/findings.js';
import { summarize } from '../judging/verdicts/summarize.js';
import {
  type CheckResult,
  guardedIn,
  isAlreadyDone,
  type JudgedItem,
  retiredBy,
  shownBy,
  type Verdicts,
  withStatus,
} from '../judging/verdicts/verdict.js';
import type { Rubric } from '../rubric/rubric.js';
import type { Dropped, FileChange } from '../workspace/draft.js';
import type { BaseCheck, Loop, Note, Round } from './loop.js';
import { placedText } from './wording.js';

/** The base (round 0) or a round, with all that is known of it. */
export interface JudgedDraft {
  round: number;
  draft: string;
  changes: FileChange[];
  dropped: Dropped[];
  output: string | null;
  rubric: Rubric;
  verdicts: Verdicts;
  sentBack: Note[];
  /** The limit at which its writer was stopped. Such a draft is unfinished, whatever its judges say. */
  stoppedAt: string | null;
}

export function findingsAgainst({
  round,
  changes,
  dropped,
  verdicts,
  sentBack,
  stoppedAt,
}: Omit<JudgedDraft, 'draft' | 'output' | 'rubric'>): Finding[] {
  const unchanged =
    round > 0 && changes.length === 0 && verdicts.gate && !isAlreadyDone(verdicts.review) ? [UNCHANGED] : [];
  const unfinished = stoppedAt ? [unfinishedFinding(stoppedAt)] : [];
  return [...unfinished, ...unchanged, ...sentBack.map(noteFinding), ...dropFindings(dropped), ...findingsOf(verdicts)];
}

/** Whether delivering a draft now would end its loop as approved, and not as overridden. */
export function isApprovable(
  { draft, rubric, verdicts, dropped, sentBack, stoppedAt }: JudgedDraft,
  now: RubricStanding,
): boolean {
  return isApproved(summarize(draft, rubric, verdicts, dropped), now) && sentBack.length === 0 && !stoppedAt;
}

/** The scores before and after, where a round scored less than the one before it or, in round 1, the base. */
export function regressionOf(before: JudgedDraft | undefined, after: JudgedDraft): { from: number; to: number } | null {
  const [from, to] = [before?.verdicts.gate?.score, after.verdicts.gate?.score];
  const comparable =
    typeof from === 'number' && typeof to === 'number' && before?.rubric.version === after.rubric.version;
  return comparable && to < from ? { from, to } : null;
}

/** `costs` and `summaries` are by round. */
export function describeRounds(
  drafts: JudgedDraft[],
  costs: Map<number, number | null>,
  summaries: Map<number, string | null>,
): Round[] {
  const findings = drafts.map(findingsAgainst);
  return drafts.map((one, i) => {
    const { gate, evidence, review, policy } = one.verdicts;
    const summary = summarize(one.draft, one.rubric, one.verdicts, one.dropped);
    const now = findings[i] ?? [];
    const earlier = findings.slice(1, i).flat();
    const open = openFindings(drafts.slice(1, i));
    const unchanged = now.includes(UNCHANGED);
    const cost = costs.get(one.round);
    const dismissed = dismissedIn(review).map((defect) => ({
      id: defect.id,
      title: titleOf(defect),
      ...defect.dismissed,
    }));
    const withdrawn = review?.withdrawn ?? [];
    return {
      n: one.round,
      draft: one.draft,
      rubricVersion: one.rubric.version,
      summary: summaries.get(one.round) ?? null,
      judged: summary.next === null || unchanged,
      passed: passes(summary) && !unchanged && one.sentBack.length === 0 && !one.stoppedAt,
      sentBack: one.sentBack,
      score: summary.score,
      threshold: one.rubric.threshold,
      gate: gate ? (gate.passed ? 'passed' : 'failed') : null,
      regressed: regressionOf(drafts[i - 1], one) !== null,
      dropped: one.dropped.map(({ path }) => path),
      openable: one.dropped.filter(({ canBeOpened }) => canBeOpened).map(({ path }) => path),
      guarded: guardedIn(gate),
      retired: retiredBy(gate).map(({ id }) => id),
      doubts: (gate?.doubts ?? []).map(({ text }) => text),
      testFiles: gate?.testFiles ?? [],
      shownBy: shownBy(gate),
      files: one.changes.map(({ path }) => path),
      checks: (gate?.checks ?? []).map(({ excerpt: _excerpt, ...check }) => check),
      evidence: evidence?.files ?? [],
      items: (review?.items ?? []).map(shown),
      policy: policy
        ? {
            decision: withStatus(policy, 'FAIL').length > 0 ? 'reject' : 'approve',
            rating: policy.rating,
            rules: policy.items.map(shown),
            unseen: policy.unseen,
          }
        : null,
      findings: now.map((finding) => ({
        ...shownFinding(finding),
        state: stateOf(finding.id, open, earlier, findings[0] ?? []),
      })),
      dismissed,
      withdrawn,
      fixed: open
        .filter((old) => old.kind !== 'note' && wasJudged(old, one.verdicts))
        .filter((old) => ![...now, ...dismissed, ...withdrawn].some(({ id }) => id === old.id))
        .map(({ id, kind, text }) => ({ id, kind, text })),
      costUsd: cost === undefined ? 0 : cost,
    };
  });
}

const LAST_LINES = 8;

function lastLinesOf(output: string): string[] {
  const lines = output.split('\n').filter((line) => line.trim() !== '');
  return lines.slice(-LAST_LINES).map((line) => line.slice(0, 200));
}

export function baseCheck({ excerpt, ...check }: CheckResult): BaseCheck {
  return { ...check, lastLines: check.hidden ? [] : lastLinesOf(excerpt) };
}

/** The end of what a failing command printed, where no failing test says why. It is what the writer gets, so nothing hidden. */
export function failingLines({ checks }: Round, { id, kind, forWriter }: Round['findings'][number]): string[] {
  const hasTests = checks.some(({ name, failedTests }) => id === `check:${name}` && failedTests.length > 0);
  const start = forWriter?.indexOf(ITS_OUTPUT) ?? -1;
  if (hasTests || start === -1 || !['check', 'setup', 'capture'].includes(kind)) return [];
  return lastLinesOf(forWriter?.slice(start + ITS_OUTPUT.length) ?? '');
}

function shownFinding(finding: Finding): Omit<Round['findings'][number], 'state'> {
  const { id, kind, blocking, text, forWriter, forPublic, file = null, line = null } = finding;
  const { item = null, title = null, proof = null, proven = null } = finding.kind === 'item' ? finding : {};
  return { id, kind, blocking, text, forWriter, forPublic, file, line, item, title, proof, proven };
}

function shown({ maskedReason: _masked, ...item }: JudgedItem): Omit<JudgedItem, 'maskedReason'> {
  return item;
}

/** Findings that no judge has cleared. One is not fixed by a round that its judge never saw. */
export function openFindings(rounds: JudgedDraft[]): Finding[] {
  return rounds.reduce<Finding[]>(
    (open, round) => [...findingsAgainst(round), ...open.filter((old) => !wasJudged(old, round.verdicts))],
    [],
  );
}

function wasJudged(finding: Finding, verdicts: Verdicts): boolean {
  const { gate } = verdicts;
  if (verdicts[JUDGE_OF[finding.kind]] === undefined) return false;
  if (finding.kind !== 'check' && finding.kind !== 'test') return true;
  // No check runs where the set-up fails.
  if (gate?.setupFailure) return false;
  // A failing run that left no report says nothing of any one test.
  const check = gate?.checks.find(({ name }) => name === finding.check);
  const leftNoReport = check !== undefined && !check.passed && check.tests === null;
  return finding.kind === 'check' || !leftNoReport;
}

/** What blocks the best draft or, where no round made one, the last. */
export function survivors(rounds: Round[], resultRound: number | null): Loop['survived'] {
  const best = rounds.find(({ n }) => n === resultRound) ?? rounds.at(-1);
  const first = new Set(rounds[0]?.findings.map(({ id }) => id));
  const blocking = (best?.findings ?? []).filter((finding) => finding.blocking);
  return blocking.map(({ id, text, file, line }) => ({ id, text, file, line, sinceRoundOne: first.has(id) }));
}

// For people, who may read the policy. A report has words of its own.

/** All that keeps a round's draft from passing. */
export function obstaclesOf({ findings, items, judged }: Round): string[] {
  const unsettled = items.filter(({ status, nit }) => status === 'BLOCKED' && !nit);
  return [
    ...findings.filter(({ blocking }) => blocking).map(placedText),
    ...unsettled.map(
      ({ id, text, reason }) => `The reviewer could not settle item ${id} (${firstLine(text)}): ${reason}`,
    ),
    ...(judged ? [] : ['Not every judge has seen this draft.']),
  ];
}

/** What the policy leaves to a person. */
export function leftToPerson({ policy }: Round): string[] {
  const rules = (policy?.rules ?? []).filter(({ status, nit }) => status === 'NEEDS_HUMAN' && !nit);
  return [
    ...rules.map(({ id, text, reason }) => `Policy rule ${id} (${firstLine(text, 300)}): ${reason}`),
    ...(policy?.unseen ? [policy.unseen] : []),
  ];
}

/** Changes with anything that a person who overrides a round should have read. */
export function obstaclesKey(round: Round): string {
  return fingerprint(
    JSON.stringify([obstaclesOf(round), leftToPerson(round), round.retired, round.doubts, round.guarded]),
  );
}
