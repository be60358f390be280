import { isBase, isRepeat, isStuck, shippedRound, wasSentBack } from './rounds.js';
import {
  clearedRound,
  type DraftSummary,
  type EscalationReason,
  hasMoved,
  type Judge,
  type LoopState,
  type Outcome,
  passes,
  type RubricStanding,
  settledAt,
} from './state.js';

export type Step =
  | { kind: 'write'; round: number }
  | { kind: 'judge'; judge: Judge; round: number }
  | { kind: 'split' }
  | { kind: 'deliver'; round: number; status: 'approved' | 'overridden' };

export type StepName = 'write' | Judge | 'split' | 'deliver';

export type WaitReason = 'base' | 'ship' | 'permission' | 'rubric' | 'evidence' | 'error' | 'limit';

export type Wait =
  | { kind: 'wait'; reason: WaitReason }
  /** An escalated loop that is still open for `ship`. */
  | { kind: 'wait'; reason: 'escalated'; because: EscalationReason };

export type Decision = Step | Wait | { kind: 'escalate'; reason: EscalationReason } | { kind: 'end'; outcome: Outcome };

/** The whole rule of a loop: from what is known, the one thing to do next. */
export function decide(state: LoopState): Decision {
  const next = decideByVerdicts(state);
  return outdatedGate(state, next) ?? next;
}

/** What a person is waited for, or would be once an outdated gate has run again. */
export function waitOf(state: LoopState): Wait['reason'] | null {
  const next = decideByVerdicts(state);
  return next.kind === 'wait' ? next.reason : null;
}

function decideByVerdicts(state: LoopState): Decision {
  if (state.outcome) return { kind: 'end', outcome: state.outcome };

  const shipped = shippedRound(state);
  if (shipped !== null) return state.hold ? wait(state.hold.reason) : ship(state, shipped);

  if (state.escalation) return afterEscalation(state, state.escalation);
  if (state.rubric.pending) return wait('rubric');
  if (state.hold) return wait(state.hold.reason);

  if (state.rounds[0]?.summary?.version !== state.rubric.version) return { kind: 'judge', judge: 'gate', round: 0 };
  return state.rounds.length === 1 ? beforeFirstRound(state) : afterRound(state, state.rounds.length - 1);
}

function beforeFirstRound(state: LoopState): Decision {
  const base = state.rounds[0]?.summary;
  if (base && state.settings.ifFailing && !state.notes) {
    if (base.next) return { kind: 'judge', judge: base.next, round: 0 };
    // A base cannot be shipped, so one that calls for a person has not passed.
    if (passes(base) && !base.needsPerson) return { kind: 'end', outcome: { status: 'unchanged' } };
    if (base.blocking === 0 && base.blocked > 0) return wait('evidence');
  }
  const isRed = base?.gatePassed === false && !base.failsOnlyHidden;
  return isRed && state.settings.asksIfRed && !state.notes ? wait('base') : { kind: 'write', round: 1 };
}

function afterRound(state: LoopState, n: number): Decision {
  const round = state.rounds[n];
  const summary = round?.summary;
  if (round?.request) return wait('permission');
  if (!round || summary?.version !== state.rubric.version) return { kind: 'judge', judge: 'gate', round: n };

  // Unfinished work is checked, which is free, and handed to a person.
  if (round.outOfBudget) return escalate('budget');
  const atCap = n >= state.settings.maxRounds;
  if (round.toWriter) return atCap ? escalate('cap') : { kind: 'write', round: n + 1 };
  // If every change was dropped, give the writer a round to hear why.
  if (isBase(state.rounds, summary) && !summary.isPartial) return afterNoChange(state, n, summary);
  const cleared = clearedRound(state);
  const earlier = cleared === null || cleared === n ? null : state.rounds[cleared]?.summary;
  const isFree =
    earlier && isApproved(earlier, state.rubric) && !isBase(state.rounds, earlier) && !askedLast(state, earlier);
  if (cleared !== null && isFree) return { kind: 'deliver', round: cleared, status: 'approved' };
  // The same draft again would get the same verdicts, unless a retry has since made its gate pass.
  const isStale =
    cleared !== n && isRepeat(state, summary) && !(round.gateRetried && (summary.gatePassed || summary.isExcused));
  if (isStale) return escalate(atCap ? 'cap' : 'stalled');
  if (summary.next) return { kind: 'judge', judge: summary.next, round: n };

  if (!wasSentBack(state.rounds, n)) {
    const asked = askedLast(state, summary);
    const isNobodyThere = state.settings.shipIt === 'off';
    const isUnopposed = passes(summary.isExcused ? { ...summary, gatePassed: true } : summary);
    // A policy cannot be combined with `off`, so only a doubt or a retired test calls for a person here.
    if (isUnopposed && asked && isNobodyThere) return escalate(summary.isInDoubt ? 'undecided' : 'retired');
    if (isUnopposed && asked) return wait(asked);
    if (passes(summary)) return { kind: 'deliver', round: n, status: 'approved' };
    if (summary.blocking === 0) return wait('evidence');
  }
  if (atCap) return escalate('cap');
  return isStuck(state) ? escalate('stalled') : { kind: 'write', round: n + 1 };
}

/** A draft that no judge opposes is put to a person once, for all that it needs. Null where it needs nothing. */
function askedLast({ settings }: LoopState, summary: DraftSummary): 'ship' | 'permission' | null {
  if (settings.shipIt === 'required' || (summary.needsPerson && !summary.onlyRetires)) return 'ship';
  if (summary.isGuarded) return 'permission';
  return summary.needsPerson ? 'ship' : null;
}

/** A writer that changes nothing may be right that the task is done. Only a reviewer can say so. */
function afterNoChange({ rounds, settings }: LoopState, n: number, summary: DraftSummary): Decision {
  const mayBeDone = summary.gatePassed && !settings.isGiven && !wasSentBack(rounds, n);
  if (mayBeDone && summary.next) return { kind: 'judge', judge: summary.next, round: n };
  if (mayBeDone && summary.isAlreadyDone && passes(summary) && !summary.needsPerson)
    return { kind: 'end', outcome: { status: 'unchanged' } };
  if (n >= settings.maxRounds) return escalate('cap');
  // The writer has yet to hear what the reviewer finds missing.
  const isNews = !settings.ifFailing && !rounds.slice(1, n).some((one) => one.summary?.draft === summary.draft);
  return mayBeDone && summary.isDismissible && isNews ? { kind: 'write', round: n + 1 } : escalate('stalled');
}

function afterEscalation(state: LoopState, { reason, splitDone }: NonNullable<LoopState['escalation']>): Decision {
  if (!state.settings.hasWriter) return { kind: 'end', outcome: { status: 'escalated', reason } };
  const lacksOnlyRounds = reason === 'cap' && state.rounds.at(-1)?.toWriter;
  const isWorthSplitting = !['timeout', 'retired', 'undecided'].includes(reason) && !lacksOnlyRounds;
  if (!splitDone && isWorthSplitting) return { kind: 'split' };
  const staysOpen = reason !== 'timeout' && state.settings.shipIt !== 'off';
  if (staysOpen) return { kind: 'wait', reason: 'escalated', because: reason };
  return { kind: 'end', outcome: { status: 'escalated', reason } };
}

function ship({ rounds, rubric }: LoopState, round: number): Step {
  const summary = rounds[round]?.summary;
  const stands = summary && isApproved(summary, rubric) && !wasSentBack(rounds, round);
  return { kind: 'deliver', round, status: stands ? 'approved' : 'overridden' };
}

/** A shipped draft counts as approved only where every judge passed it under the bar as it stands now. */
export function isApproved(summary: DraftSummary, rubric: RubricStanding): boolean {
  return passes(summary) && !hasMoved(settledAt(summary.version), rubric);
}

/** After an upgrade, the gate runs again before more work or an approval is built on its verdict. */
function outdatedGate({ rounds, outcome }: LoopState, next: Decision): Step | null {
  const approves =
    (next.kind === 'deliver' && next.status === 'approved') ||
    (next.kind === 'wait' && next.reason === 'ship') ||
    (next.kind === 'end' && next.outcome.status === 'unchanged');
  if (outcome || !(approves || next.kind === 'write' || next.kind === 'judge')) return null;
  const round = [0, 'round' in next ? next.round : rounds.length - 1].find((n) => rounds[n]?.summary?.isOutdated);
  return round === undefined ? null : { kind: 'judge', judge: 'gate', round };
}

function wait(reason: WaitReason): Wait {
  return { kind: 'wait', reason };
}

function escalate(reason: EscalationReason): Decision {
  return { kind: 'escalate', reason };
}
