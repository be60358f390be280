import type { ActRequest } from '../loop/acts.js';
import { decide, type Wait } from '../loop/decide.js';
import { candidates, draftOfRound, isBase, roundToShip, shippedRound } from '../loop/rounds.js';
import { type LoopState, rulesOf, type Transition } from '../loop/state.js';
import { describeStatus, statusOf } from '../loop/status.js';

export interface Accepted {
  accepted: true;
  transition: Transition;
  /** The draft that the act came to mean. */
  target: string | null;
}

export type Ruling = Accepted | { accepted: false; reason: string };

const NEEDS_NOTE = 'a note must tell the writer what to change';
const ANSWER = 'Answer it with `countersign revise ID --note TEXT`.';

/** Whether the loop, as it stands, can take an act whose sender has been checked. */
export function ruleOn(state: LoopState, act: ActRequest): Ruling {
  if (state.outcome) return refuse(`the loop has ended as ${state.outcome.status}`);
  if (act.kind === 'ship') return ruleOnShip(state, act);
  if (act.kind === 'allow') return ruleOnAllow(state, act);
  return act.kind === 'revise' ? ruleOnRevise(state, act) : ruleOnRetry(state);
}

function ruleOnShip(state: LoopState, { target }: ActRequest): Ruling {
  if (state.settings.shipIt === 'off') return refuse('this loop was started with ship-it off');
  if (shippedRound(state) !== null) return refuse('a draft has already been shipped');
  if (target === null) {
    const round = roundToShip(state);
    if (round === null && state.escalation) return refuse('the loop has no draft to ship');
    return accept({ kind: 'shipped', round }, draftOfRound(state.rounds, round));
  }
  const named = candidates(state.rounds).findLast(({ summary }) => summary.draft === target);
  if (named) return accept({ kind: 'shipped', round: named.n }, target);
  if (target === draftOfRound(state.rounds, 0)) return refuse('that draft is the same as the base');
  return refuse('no judged draft of this loop has that hash');
}

function ruleOnAllow(state: LoopState, { target }: ActRequest): Ruling {
  const write = waitingWrite(state);
  if (write === null) return refuse(`the loop asks for no permission. ${whatNow(state)}`);
  if (isQuestionAlone(state)) return refuse(`the writer asks a question, and there is nothing to allow. ${ANSWER}`);
  // Nobody may allow what they have not seen.
  if (target === null) return refuse('it must name the write that it allows, as "draft"');
  if (target !== write) return refuse('another write is the one that waits');
  return accept({ kind: 'allowed' }, write);
}

function ruleOnRevise(state: LoopState, { target, note }: ActRequest): Ruling {
  if (hasGivenUp(state)) return note?.trim() ? accept({ kind: 'resumed' }, target) : refuse(NEEDS_NOTE);
  const write = waitingWrite(state);
  const draft = write ?? lastDraft(state);
  if (write === null && waitOf(state) !== 'ship') return refuse(`no draft waits for ship. ${whatNow(state)}`);
  if (target !== null && target !== draft) return refuse('another draft is the one that waits');
  if (!note?.trim()) return refuse(NEEDS_NOTE);
  if (write !== null) return accept({ kind: 'refused' }, write);
  if (state.rounds.length > state.settings.maxRounds) return refuse('no round is left');
  return accept({ kind: 'revised' }, draft);
}

function ruleOnRetry(state: LoopState): Ruling {
  const reason = waitOf(state);
  if (reason === 'limit' || reason === 'error') return accept({ kind: 'retried' }, null);
  // The ledger counts the retries that name a draft, and keys its verdicts by that count.
  if (reason === 'evidence') return accept({ kind: 'retried' }, lastDraft(state));
  if (hasFailedGate(state)) return accept({ kind: 'gate-retried' }, lastDraft(state));
  return refuse(
    `the loop does not wait for a limit, an error or evidence, and its last draft has no failed gate. ${whatNow(state)}`,
  );
}

function hasGivenUp(state: LoopState): boolean {
  return rulesOf(state) >= 2 && waitOf(state) === 'escalated' && state.escalation?.reason === 'gave-up';
}

function isQuestionAlone(state: LoopState): boolean {
  return waitingWrite(state) !== null && state.rounds.at(-1)?.question === 'alone';
}

function hasFailedGate(state: LoopState): boolean {
  const summary = state.rounds.at(-1)?.summary;
  return Boolean(summary && !summary.gatePassed && !isBase(state.rounds, summary) && shippedRound(state) === null);
}

function waitingWrite(state: LoopState): string | null {
  return waitOf(state) === 'permission' ? (state.rounds.at(-1)?.request ?? null) : null;
}

function waitOf(state: LoopState): Wait['reason'] | null {
  const next = decide(state);
  return next.kind === 'wait' ? next.reason : null;
}

function lastDraft({ rounds }: LoopState): string | null {
  return draftOfRound(rounds, rounds.length - 1);
}

const ADVICE: Record<Wait['reason'], string> = {
  ship: 'Use `countersign ship`, or `countersign revise`.',
  permission: 'Use `countersign allow`, or `countersign revise`.',
  rubric: 'Use `countersign rubric approve`, or `countersign rubric reject`.',
  evidence: 'Use `countersign retry`, or `countersign ship`.',
  error: 'Mend the cause, then use `countersign retry`.',
  limit: 'Use `countersign retry` to try at once.',
  escalated: 'Use `countersign ship` for its best draft, or `countersign split` for smaller tasks.',
};

/** For an act that does not fit: the state that the loop is in, and the commands that do fit. */
function whatNow(state: LoopState): string {
  const next = decide(state);
  const advice = next.kind === 'wait' ? ADVICE[next.reason] : 'Use `countersign wait` to follow it.';
  return `The loop is ${describeStatus(statusOf(next))}. ${isQuestionAlone(state) ? ANSWER : advice}`;
}

function accept(transition: Transition, target: string | null): Ruling {
  return { accepted: true, transition, target };
}

function refuse(reason: string): Ruling {
  return { accepted: false, reason };
}
