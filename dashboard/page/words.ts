import { plural } from '../../lib/common/text.js';
import type { ItemStatus } from '../../lib/judging/verdicts/verdict.js';
import type { LoopSummary, Round } from '../../lib/views/loop.js';
import { CHANGES_REQUESTED, formatUsd, hasQuestion, requestsChanges } from '../../lib/views/wording.js';
import type { StepName } from '../../workflows/loop/decide.js';
import { needsPerson, type Reason, type Status } from '../../workflows/loop/status.js';
import type { RubricSummary } from '../queries/views.js';
import type { IconName } from './parts/icon.js';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'quiet';

export interface Look {
  tone: Tone;
  icon: IconName;
  label: string;
}

export const STATUS_LOOKS: Record<Status, Look> = {
  running: { tone: 'busy', icon: 'spinner', label: 'Running' },
  waiting: { tone: 'warn', icon: 'pause', label: 'Waiting' },
  escalated: { tone: 'bad', icon: 'up', label: 'Escalated' },
  approved: { tone: 'good', icon: 'check', label: 'Approved' },
  overridden: { tone: 'warn', icon: 'check', label: 'Overridden' },
  unchanged: { tone: 'quiet', icon: 'check', label: 'Unchanged' },
  cancelled: { tone: 'quiet', icon: 'dash', label: 'Cancelled' },
  failed: { tone: 'bad', icon: 'cross', label: 'Failed' },
};

export const RESULT_LOOKS: Record<ItemStatus, Look> = {
  PASS: { tone: 'good', icon: 'check', label: 'Pass' },
  FAIL: { tone: 'bad', icon: 'cross', label: 'Fail' },
  BLOCKED: { tone: 'warn', icon: 'question', label: 'Not settled' },
  NEEDS_HUMAN: { tone: 'warn', icon: 'person', label: 'Needs a person' },
};

const REQUESTS_CHANGES: Look = { tone: 'warn', icon: 'pencil', label: capitalized(CHANGES_REQUESTED) };

const REASONS: Record<Reason, string> = {
  ship: 'Ready to ship',
  base: 'Checks fail on the base',
  permission: 'Asks for permission',
  rubric: 'Held by a rubric edit',
  evidence: 'The reviewer could not decide',
  error: 'A step has failed',
  limit: "At a provider's limit",
  after: 'Waits for an earlier step',
  broken: 'Stopped by a bug',
  cap: 'Out of rounds',
  stalled: 'Stalled',
  'gave-up': 'The writer gave up',
  budget: 'Out of budget',
  retired: 'Retires tests, with nobody to ask',
  undecided: 'The checks cannot tell',
  timeout: 'The wait ran out',
  terminated: 'Terminated',
};

const STEPS: Record<StepName, string> = {
  write: 'Writing',
  gate: 'Running the checks',
  evidence: 'Capturing evidence',
  review: 'Reviewing',
  policy: 'Judging the policy',
  split: 'Proposing smaller tasks',
  deliver: 'Delivering',
};

/** How a loop stands, in a few words. */
export function headline(loop: LoopSummary): string {
  const { status, reason, step, detail, waitingFor, continuedBy, prProblem } = loop;
  if (prProblem && !reason) return 'Its pull request needs a person';
  if (continuedBy && (status === 'cancelled' || status === 'escalated')) return 'Continued';
  // Such a wait has a detail only where the policy, a guarded change or a retired test leaves something to a person.
  if (reason === 'ship' && detail) return 'A person has to decide';
  if (hasQuestion(loop)) return 'Has a question';
  if (requestsChanges(loop)) return REQUESTS_CHANGES.label;
  if (reason) return REASONS[reason];
  if (waitingFor?.what === 'after') return 'Not begun';
  return status === 'running' && step ? STEPS[step.name] : STATUS_LOOKS[status].label;
}

/** A step that waits for an earlier one is listed as needing a person too, but there is nothing to do on it. */
export function isForPerson(loop: LoopSummary): boolean {
  return needsPerson(loop) && loop.reason !== 'after';
}

export function lookOf(loop: LoopSummary): Look {
  const { status, reason, waitingFor, prProblem } = loop;
  if (requestsChanges(loop)) return REQUESTS_CHANGES;
  if (hasQuestion(loop)) return { ...RESULT_LOOKS.NEEDS_HUMAN, icon: 'question' };
  if (prProblem && !reason) return RESULT_LOOKS.NEEDS_HUMAN;
  // Neither is ended by an act on this loop.
  if (reason === 'after' || reason === 'limit') return { ...STATUS_LOOKS.waiting, tone: 'quiet' };
  if (status === 'waiting') return RESULT_LOOKS.NEEDS_HUMAN;
  return waitingFor?.what === 'after' ? { tone: 'quiet', icon: 'pause', label: 'Not begun' } : STATUS_LOOKS[status];
}

/** What the judges have made of a round, in one line. */
export function verdictsText({ checks, items, policy }: Round): string {
  const tally = (passed: boolean[], noun: string, verb: string): string[] =>
    passed.length > 0 ? [`${passed.filter(Boolean).length} of ${plural(passed.length, noun)} ${verb}`] : [];
  const isMet = ({ status }: { status: ItemStatus }): boolean => status === 'PASS';
  const parts = [
    ...tally(
      checks.map(({ passed }) => passed),
      'check',
      'passed',
    ),
    ...(items.length > 0 ? tally(items.map(isMet), 'review item', 'met') : ['no reviewer has read it']),
    ...tally((policy?.rules ?? []).map(isMet), 'policy rule', 'met'),
  ];
  return `${capitalized(parts.join(', '))}.`;
}

export function capitalized(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}`;
}

/** The last parts of a path or URL. */
export function tail(path: string, parts = 1): string {
  return path.split('/').filter(Boolean).slice(-parts).join('/');
}

export function rubricName({ name, paths }: Pick<RubricSummary, 'name' | 'paths'>): string {
  return name ?? tail(paths[0] ?? 'Rubric', 3);
}

export const count = (n: number): string => n.toLocaleString('en');

const HALF_A_CENT = 0.005;

/** `isPartial` is for a sum that leaves out calls with no price. Neither that nor a small amount may read as nothing. */
export function costText(usd: number | null, isPartial = false): string {
  if (usd === null || (isPartial && usd < HALF_A_CENT)) return 'Not known';
  if (isPartial) return `${formatUsd(usd)} or more`;
  return usd > 0 && usd < HALF_A_CENT ? '< $0.01' : formatUsd(usd);
}
