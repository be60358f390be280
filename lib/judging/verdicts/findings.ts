import type { Judge } from '../../../workflows/loop/state.js';
import { firstLine, gistOf } from '../../common/text.js';
import type { Dropped } from '../../workspace/draft.js';
import { claimsOf, defectsOf, type Identified, identity, titleOf } from './defects.js';
import { disagreementText, namedVotes } from './panel.js';
import { type Place, placePrefix } from './place.js';
import { proofText } from './proven.js';
import {
  type CheckResult,
  type Claim,
  type Defect,
  type FailedJob,
  type GateVerdict,
  isExcused,
  type JudgedItem,
  type ReviewVerdict,
  type Verdicts,
} from './verdict.js';

/** Where a finding comes from. */
type Origin =
  | { kind: 'unchanged' | 'unfinished' | 'dropped' | 'conflict' | 'ci' | 'setup' | 'capture' | 'nit' | 'note' }
  | ({ kind: 'item'; item: string; title: string } & Pick<Defect, 'proof' | 'proven'>)
  | { kind: 'check' | 'test'; check: string; hidden?: true }
  | { kind: 'rule'; rule: string };

export type Finding = Origin &
  Partial<Place> & {
    /** The same in every round, and under every rubric version that keeps the check, or the finding's item. */
    id: string;
    blocking: boolean;
    /** For an owner: it may quote the policy or name a hidden check. */
    text: string;
    /** All that the writer is told. Null for what it is not told at all. */
    forWriter: string | null;
    /** For a commit, a report or a pull request: never in the words of what is hidden. */
    forPublic: string;
  };

/** `existing` is a finding that the base had too, and that no round has had before. */
export type FindingState = 'new' | 'existing' | 'repeated' | 'returned';

export const JUDGE_OF: Record<Finding['kind'], Judge> = {
  note: 'gate',
  unchanged: 'gate',
  unfinished: 'gate',
  dropped: 'gate',
  conflict: 'gate',
  ci: 'gate',
  setup: 'gate',
  check: 'gate',
  test: 'gate',
  capture: 'evidence',
  item: 'review',
  nit: 'review',
  rule: 'policy',
};

export const HIDDEN_CHECK_FAILED = 'A hidden check failed.';

export const UNCHANGED: Finding = {
  kind: 'unchanged',
  id: 'draft:unchanged',
  blocking: true,
  ...openly('The draft is the same as the base.', 'The draft is the same as the base: the task has not been done.'),
};

export function unfinishedFinding(limit: string): Finding {
  const text = `The writer had not finished when it reached ${limit}.`;
  const forWriter =
    'You were stopped at a limit before you had finished. Look for edits that were cut short, and go on.';
  return { kind: 'unfinished', id: 'draft:unfinished', blocking: true, ...openly(text, forWriter) };
}

type Wording = Pick<Finding, 'text' | 'forWriter' | 'forPublic'>;

/** For a finding that holds no secret. */
function openly(text: string, forWriter: string | null): Wording {
  return { text, forWriter, forPublic: text };
}

export function findingsOf({ gate, evidence, review, policy }: Verdicts): Finding[] {
  return [
    ...(gate?.conflicts ?? []).map(conflictFinding),
    ...(gate?.marked ?? []).map(markerFinding),
    ...(gate?.failedJobs ?? []).map(jobFinding),
    ...(gate?.leftOut ?? []).map(leftOutFinding),
    ...(gate ? gateFindings(gate) : []),
    ...(evidence?.failure ? [captureFinding(evidence.failure)] : []),
    ...(review ? reviewFindings(review) : []),
    ...(policy?.items ?? []).filter((rule) => rule.status === 'FAIL').map(ruleFinding),
  ];
}

/** Guarded changes that nobody could be asked about. */
export function dropFindings(dropped: Dropped[]): Finding[] {
  return dropped
    .filter(({ blocking }) => blocking)
    .map(({ path, reason }) => {
      const text = `The change to ${path} was dropped: ${reason}.`;
      const forWriter = `${text} Do the task without it. If the draft is whole as it is now, change nothing.`;
      return { kind: 'dropped', id: `dropped:${path}`, blocking: true, ...openly(text, forWriter), file: path };
    });
}

function leftOutFinding({ path, reason }: { path: string; reason: string }): Finding {
  const text = `${path} is left out of the draft, because .gitignore excludes it. But ${reason}.`;
  const forWriter = `${text} Ignored files are not kept between rounds. Write it at a path that is not ignored, or change .gitignore to let it in.`;
  return { kind: 'dropped', id: `ignored:${path}`, blocking: true, ...openly(text, forWriter), file: path };
}

function conflictFinding(path: string): Finding {
  const text = `${path} has a merge conflict.`;
  const forWriter =
    `${text} The task was done, and then merged with other work. Where git's markers name commits, the base's lines ` +
    'come first. Keep what both sides meant, and leave no marker. A file with no marker is binary, or one side deleted or moved it.';
  return { kind: 'conflict', id: `conflict:${path}`, blocking: true, ...openly(text, forWriter), file: path };
}

function markerFinding(path: string): Finding {
  const text = `${path} has new conflict markers. If they are meant, a person can ship the draft, or give the file conflict-marker-size=32 in .gitattributes.`;
  const forWriter = `${text} Otherwise keep what both sides meant, and leave no marker.`;
  return { kind: 'conflict', id: `conflict:${path}`, blocking: true, ...openly(text, forWriter), file: path };
}

function jobFinding({ name, log }: FailedJob): Finding {
  const text = `The CI job ${JSON.stringify(name)} has failed.`;
  const forWriter = `${text} It may run more than the checks do. If no change to the work can mend it, give up and say why.\nIts log:\n${log}`;
  return { kind: 'ci', id: `ci:${identity(name)}`, blocking: true, ...openly(text, forWriter) };
}

/** The writer gets the note itself, with all the others. */
export function noteFinding({ by, note }: { by: string; note: string }): Finding {
  const text = `${by} sent this draft back: ${gistOf(note)}`;
  return { kind: 'note', id: `note:${identity(note)}`, blocking: true, ...openly(text, null) };
}

function gateFindings(gate: GateVerdict): Finding[] {
  const { setupFailure } = gate;
  if (setupFailure)
    return [{ kind: 'setup', id: 'setup', ...withOutput(`setup: ${setupFailure.problem}`, setupFailure) }];
  // A check may fail under a gate that passes: the threshold forgives it.
  return gate.checks
    .filter((check) => !check.passed)
    .flatMap((check) =>
      checkFindings(check).map((finding) => ({
        ...finding,
        blocking: !gate.passed && !gate.isExcused && !isExcused(check),
      })),
    );
}

function checkFindings(check: CheckResult): Finding[] {
  const whole = { kind: 'check', check: check.name, id: `check:${check.name}` } as const;
  const text = `${check.name}: ${check.problem}`;
  if (check.hidden)
    return [
      { ...whole, hidden: true, blocking: true, text, forWriter: HIDDEN_CHECK_FAILED, forPublic: HIDDEN_CHECK_FAILED },
    ];
  const tests = check.failedTests.map((test): Finding => ({
    kind: 'test',
    check: check.name,
    id: `test:${check.name}:${test.id}`,
    blocking: true,
    file: test.file,
    line: test.line,
    ...openly(
      `${check.name}: ${test.id}: ${firstLine(test.message, 200)}`,
      `${check.name}: the test "${test.id}" did not pass: ${test.message}`,
    ),
  }));
  return [{ ...whole, ...withOutput(text, check), file: check.file, line: check.line }, ...tests];
}

function captureFinding(failure: { problem: string; excerpt: string }): Finding {
  return {
    kind: 'capture',
    id: 'evidence',
    ...withOutput(`The capture fails on this draft: ${failure.problem}`, failure),
  };
}

export const ITS_OUTPUT = '\nIts output:\n';

function withOutput(text: string, { excerpt }: { excerpt: string }): Wording & { blocking: true } {
  return { blocking: true, ...openly(text, excerpt.trim() ? `${text}${ITS_OUTPUT}${excerpt}` : text) };
}

function reviewFindings(review: ReviewVerdict): Finding[] {
  const defects = review.items.flatMap((item) =>
    defectsOf(item).flatMap((defect) => (defect.dismissed ? [] : [defectFinding(item, defect)])),
  );
  const nits = [...new Set(review.nits)].map((text): Finding => ({
    kind: 'nit',
    id: `nit:${identity(text)}`,
    blocking: false,
    ...openly(text, text),
  }));
  return [...defects, ...nits];
}

function defectFinding(item: JudgedItem, defect: Identified): Finding {
  const { id, file, line, proof, proven, isEarlier, votes = [] } = defect;
  const title = titleOf(defect);
  const isPanel = votes.length > 0 && item.votes !== undefined && !isEarlier;
  const remarks = inBrackets(
    `item ${item.id}`,
    proofText(defect),
    isPanel ? `found by ${votes.length} of ${item.votes?.length}` : null,
    isEarlier ? null : disagreementText(item),
  );
  const reasons = new Set([defect, ...votes].map(({ reason }) => reason));
  // A title that was taken from the reason is not said twice.
  const why = [...reasons].map((reason) => (reason.startsWith(title) ? reason.slice(title.length).trim() : reason));
  const forWriter = [
    `${placePrefix({ file: file ?? null, line: line ?? null }, title)}${title}`,
    ...(isEarlier ? ['This was found in an earlier draft, and it still stands.'] : []),
    ...new Set(claimsOf(defect).map(caseFor)),
    `It fails this item of the rubric: ${item.text}`,
  ];
  const text = [`${title}${remarks}`, why.filter(Boolean).join(' | ')].filter(Boolean).join(' ');
  const fields = { item: item.id, title, proof, proven, file, line };
  return { kind: 'item', id, blocking: !item.nit, ...fields, ...openly(text, forWriter.join('\n')) };
}

/** What follows an item's name, for people. Each objection of a panel keeps its own place and its own proof. */
export function verdictText(item: JudgedItem): string {
  const objections = namedVotes(item.votes ?? []).filter(({ status }) => status === 'FAIL');
  if (objections.length < 2 || item.status !== 'FAIL')
    return `${inBrackets(proofText(item), disagreementText(item))}: ${item.reason}`;
  const each = objections.map((vote) => `${vote.name}${inBrackets(proofText(vote))}: ${placedReason(vote)}`);
  return `${inBrackets(disagreementText(item))}: ${each.join(' | ')}`;
}

function inBrackets(...remarks: (string | null)[]): string {
  const given = remarks.filter((remark) => remark !== null);
  return given.length > 0 ? ` [${given.join('; ')}]` : '';
}

export function placedReason({ reason, file = null, line = null }: Claim): string {
  return placePrefix({ file, line }, reason) + reason;
}

/** What the writer is told of one reviewer's account of a defect. */
function caseFor(opinion: Claim): string {
  const { proof, proven, proofOutput } = opinion;
  const lines = [`Reason: ${placedReason(opinion)}`];
  if (proof === undefined) return lines.join('\n');
  const result = proven
    ? `${proven.draft === 0 ? 'passes' : 'fails'} on your draft (${proofText({ proven })})`
    : 'was not run';
  lines.push(`The reviewer's proof, a script to run from the root, ${result}:`, proof.trimEnd());
  if (proofOutput) lines.push('Its output on your draft:', proofOutput);
  return lines.join('\n');
}

function ruleFinding(rule: JudgedItem): Finding {
  return {
    kind: 'rule',
    rule: rule.id,
    id: `policy:${identity(rule.text)}`,
    blocking: !rule.nit,
    text: `Policy rule ${rule.id} (${firstLine(rule.text, 300)})${verdictText(rule)}`,
    forWriter: rule.maskedReason === undefined ? null : `A policy rejects this: ${rule.maskedReason}`,
    forPublic: `Policy rule ${rule.id} failed.`,
  };
}

/** Only a finding that a judge had cleared can return. `open` are those that none has; `earlier` all that there were. */
export function stateOf(id: string, open: Finding[], earlier: Finding[], onBase: Finding[]): FindingState {
  if (open.some((finding) => finding.id === id)) return 'repeated';
  if (earlier.some((finding) => finding.id === id)) return 'returned';
  return onBase.some((finding) => finding.id === id) ? 'existing' : 'new';
}
