import type { ActRequest } from '../loop/acts.js';
import { hasEnded, toAnswer, toContinue, whatNow } from '../loop/advice.js';
import { decide, type Wait } from '../loop/decide.js';
import { candidates, draftOfRound, isBase, roundToShip, shippedRound } from '../loop/rounds.js';
import { type LoopState, rulesOf, type Transition } from '../loop/state.js';

export interface Accepted {
  accepted: true;
  transition: Transition;
  /** The draft that the act came to mean. */
  target: string | null;
}

export type Ruling = Accepted | { accepted: false; reason: string };

/** Whether the loop, as it stands, can take an act whose sender has been checked. */
export function ruleOn(id: string, state: LoopState, act: ActRequest): Ruling {
  if (state.outcome) return refuse(hasEnded(id, state.outcome.status));
  if (act.kind === 'ship') return ruleOnShip(id, state, act);
  if (act.kind === 'allow') return ruleOnAllow(id, state, act);
  return act.kind === 'revise' ? ruleOnRevise(id, state, act) : ruleOnRetry(id, state);
}

function ruleOnShip(id: string, state: LoopState, { target }: ActRequest): Ruling {
  if (state.settings.shipIt === 'off')
    return refuse(`this loop was started with ship-it off. Use \`countersign continue ${id} --ship-it allowed\`.`);
  if (shippedRound(state) !== null) return refuse('a draft has already been shipped');
  if (target === null) {
    const round = roundToShip(state);
    if (round === null && state.escalation) return refuse(`the loop has no draft to ship. ${toContinue(id)}`);
    return accept({ kind: 'shipped', round }, draftOfRound(state.rounds, round));
  }
  const named = candidates(state.rounds).findLast(({ summary }) => summary.draft === target);
  if (named) return accept({ kind: 'shipped', round: named.n }, target);
  if (target === draftOfRound(state.rounds, 0)) return refuse('that draft is the same as the base');
  return refuse('no judged draft of this loop has that hash');
}

function ruleOnAllow(id: string, state: LoopState, { target }: ActRequest): Ruling {
  const write = waitingWrite(state);
  if (write === null) return refuse(`the loop asks for no permission. ${whatNow(id, state)}`);
  if (isQuestionAlone(state))
    return refuse(`the writer asks a question, and there is nothing to allow. ${toAnswer(id)}`);
  // Nobody may allow what they have not seen.
  if (target === null) return refuse('it must give the hash of what it allows, as "draft"');
  if (target !== write) return refuse(anotherWaits(id));
  return accept({ kind: 'allowed' }, write);
}

function ruleOnRevise(id: string, state: LoopState, { target, note }: ActRequest): Ruling {
  if (!note?.trim()) return refuse('a note must tell the writer what to change');
  if (state.settings.noWriter) return refuse(`a review has no writer. ${toContinue(id)}`);
  if (hasGivenUp(state)) return accept({ kind: 'resumed' }, target);
  if (state.escalation) return refuse(`the loop has escalated, and has no round left. ${toContinue(id)}`);
  if (shippedRound(state) !== null) return refuse(`a draft has already been shipped. ${toContinue(id)}`);

  const write = waitingWrite(state);
  const waitsOnDraft = write !== null || waitOf(state) === 'ship' || waitOf(state) === 'evidence';
  if (!waitsOnDraft) return ruleOnNote(id, state);
  const draft = write ?? lastDraft(state);
  if (target !== null && target !== draft) return refuse(anotherWaits(id));
  if (write !== null) return accept({ kind: 'refused' }, write);
  if (state.rounds.length > state.settings.maxRounds) return refuse(`no round is left. ${toContinue(id)}`);
  return accept({ kind: 'revised' }, draft);
}

/** A note that comes while the loop is at work. */
function ruleOnNote(id: string, state: LoopState): Ruling {
  if (rulesOf(state) < 2) return refuse(`a loop that release 0.1.0 began takes no note as it runs. ${toContinue(id)}`);
  return accept({ kind: 'noted' }, state.rounds.length > 1 ? lastDraft(state) : null);
}

function ruleOnRetry(id: string, state: LoopState): Ruling {
  const reason = waitOf(state);
  if (reason === 'limit' || reason === 'error') return accept({ kind: 'retried' }, null);
  // The ledger counts the retries that name a draft, and keys its verdicts by that count.
  if (reason === 'evidence') return accept({ kind: 'retried' }, lastDraft(state));
  if (hasFailedGate(state)) return accept({ kind: 'gate-retried' }, lastDraft(state));
  return refuse(
    `there is nothing to retry: no step has failed, and the last draft has not failed the checks. ${whatNow(id, state)}`,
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

function anotherWaits(id: string): string {
  return `another draft is the one that waits. See it with \`countersign diff ${id}\`.`;
}

function accept(transition: Transition, target: string | null): Ruling {
  return { accepted: true, transition, target };
}

function refuse(reason: string): Ruling {
  return { accepted: false, reason };
}
