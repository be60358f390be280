import type { Decision, WaitReason } from './decide.js';
import type { EscalationReason } from './state.js';

export const STATUSES = [
  'running',
  'waiting',
  'escalated',
  'approved',
  'overridden',
  'unchanged',
  'cancelled',
  'failed',
] as const;
export type Status = (typeof STATUSES)[number];
export type Reason = WaitReason | EscalationReason | 'after' | 'broken' | 'terminated';

export interface LoopStatus {
  status: Status;
  reason: Reason | null;
  /** Whether the workflow still runs. An escalated loop stays open for `ship`. */
  open: boolean;
}

/** What `decide` has said or, where the workflow cannot speak for itself, what is known in its place. */
export type Situation =
  | Decision
  /** A step has begun, or something has happened that ends a wait. */
  | { kind: 'working' }
  /** It is a step of a plan, and one before it will not go on without a person. */
  | { kind: 'step-blocked' }
  /** The workflow meets the same bug at every try. */
  | { kind: 'broken'; isEscalated: boolean }
  | { kind: 'terminated' }
  /** The workflow has ended, or vanished, without an outcome that the ledger bears out. */
  | { kind: 'failed' };

/** The one place where a status is derived. */
export function statusOf(situation: Situation): LoopStatus {
  switch (situation.kind) {
    case 'end': {
      const { outcome } = situation;
      return { status: outcome.status, reason: outcome.status === 'escalated' ? outcome.reason : null, open: false };
    }
    case 'wait':
      if (situation.reason === 'escalated') return { status: 'escalated', reason: situation.because, open: true };
      return { status: 'waiting', reason: situation.reason, open: true };
    case 'step-blocked':
      return { status: 'waiting', reason: 'after', open: true };
    case 'broken':
      return { status: situation.isEscalated ? 'escalated' : 'waiting', reason: 'broken', open: true };
    case 'terminated':
      return { status: 'cancelled', reason: 'terminated', open: false };
    case 'failed':
      return { status: 'failed', reason: null, open: false };
    default:
      return { status: 'running', reason: null, open: true };
  }
}

/** Whether nothing more happens without a person: the moment at which `run` exits. */
export function isAtRest({ status, reason }: Pick<LoopStatus, 'status' | 'reason'>): boolean {
  return status !== 'running' && reason !== 'limit';
}

export function isDelivered({ status }: Pick<LoopStatus, 'status'>): boolean {
  return status === 'approved' || status === 'overridden';
}

/** Whether the steps that come after it can begin. */
export function isDone(loop: Pick<LoopStatus, 'status'>): boolean {
  return isDelivered(loop) || loop.status === 'unchanged';
}

export function needsPerson(loop: LoopStatus & { prProblem?: string | null }): boolean {
  return (loop.open && isAtRest(loop)) || Boolean(loop.prProblem);
}

/** Whether an edit of its rubric still reaches a loop. An escalated one is past it. */
export function followsRubric({ status, open }: Pick<LoopStatus, 'status' | 'open'>): boolean {
  return open && status !== 'escalated';
}

export const REASON_TEXTS: Record<Reason, string> = {
  base: 'the checks fail before any work, and a person has to say whether mending that is the task',
  ship: 'no judge objects to the draft, and a person has to ship it',
  permission: 'its writer has a question, or a guarded change needs permission',
  rubric: 'the rubric was edited, and no owner has decided',
  evidence: 'nothing failed, but the reviewer could not decide on an item',
  error: 'a step has failed, and a person has to mend the cause',
  limit: 'the provider is at a limit or overloaded, and the loop resumes by itself',
  after: 'a step before it needs a person',
  broken: 'a bug in Countersign stops its workflow',
  cap: 'the last round is over, and no draft has passed',
  stalled: 'the rounds have stopped making progress',
  'gave-up': 'the writer saw no way to finish the task',
  budget: 'the budget is spent',
  retired: 'the draft changes or removes existing tests, and with --ship-it off nobody can accept that',
  undecided: 'the checks cannot tell whether the draft is right, and with --ship-it off nobody can decide',
  timeout: 'it waited longer than --wait-for allows',
  terminated: 'its workflow was terminated',
};

/** As in `escalated (budget): the budget is spent`. */
export function describeStatus({ status, reason }: Pick<LoopStatus, 'status' | 'reason'>): string {
  return reason ? `${status} (${reason}): ${REASON_TEXTS[reason]}` : status;
}
