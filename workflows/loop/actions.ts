import { decide, type Wait, waitOf } from './decide.js';
import { candidates, draftOfRound, isBase, roundToShip, shippedRound } from './rounds.js';
import type { ActKind, ActRequest, LoopCommand } from './signals.js';
import type { LoopState, Transition } from './state.js';
import { describeStatus, statusOf } from './status.js';

// What a person can do to a loop. This one table rules on acts, and is what the terminal, the page and a webhook offer.

interface ActRule {
  /** Several acts share a command. At any moment at most one of them is open. */
  command: LoopCommand;
  isOpen(state: LoopState): boolean;
  /** Where it is accepted more often than it is worth suggesting. */
  isOffered?(state: LoopState): boolean;
  /** The draft that it is about. */
  draft?(state: LoopState): string | null;
  /** Set where a sender who names another draft is refused. */
  bindsDraft?: true;
  transition: Exclude<Transition, { kind: 'shipped' }> | 'ship';
}

/** In the order in which they are offered. */
const ACTS = {
  // An answer returns the write to its writer, just as a refusal does.
  answer: {
    command: 'revise',
    isOpen: (state) => state.settings.hasWriter && isQuestionAlone(state),
    draft: waitingWrite,
    bindsDraft: true,
    transition: { kind: 'refused' },
  },
  allow: {
    command: 'allow',
    isOpen: (state) => (waitingWrite(state) !== null && !isQuestionAlone(state)) || shipWouldAllow(state),
    isOffered: (state) => !shipWouldAllow(state),
    draft: (state) => waitingWrite(state) ?? lastDraft(state),
    bindsDraft: true,
    transition: { kind: 'allowed' },
  },
  refuse: {
    command: 'revise',
    isOpen: (state) => state.settings.hasWriter && waitingWrite(state) !== null && !isQuestionAlone(state),
    draft: waitingWrite,
    bindsDraft: true,
    transition: { kind: 'refused' },
  },
  resume: {
    command: 'revise',
    isOpen: (state) => waitOf(state) === 'escalated' && state.escalation?.reason === 'gave-up',
    transition: { kind: 'resumed' },
  },
  'retry-step': {
    command: 'retry',
    isOpen: (state) => waitsFor(state, 'limit', 'error'),
    transition: { kind: 'retried' },
  },
  'retry-judges': {
    command: 'retry',
    isOpen: (state) => waitsFor(state, 'evidence'),
    draft: lastDraft,
    transition: { kind: 'judges-retried' },
  },
  'retry-gate': {
    command: 'retry',
    isOpen: (state) => hasFailedGate(state) && !waitsFor(state, 'limit', 'error', 'evidence'),
    isOffered: (state) => waitsFor(state, 'escalated'),
    draft: lastDraft,
    transition: { kind: 'gate-retried' },
  },
  dismiss: {
    command: 'dismiss',
    isOpen: (state) => shippedRound(state) === null && state.rounds.some(({ summary }) => summary?.isDismissible),
    isOffered: (state) => waitsFor(state, 'escalated'),
    // The ledger fills in what becomes of each draft.
    transition: { kind: 'dismissed', summaries: [] },
  },
  ship: {
    command: 'ship',
    isOpen: (state) => state.settings.shipIt !== 'off' && shippedRound(state) === null,
    isOffered: (state) => candidates(state.rounds).length > 0,
    transition: 'ship',
  },
  'send-back': {
    command: 'revise',
    isOpen: (state) =>
      state.settings.hasWriter &&
      waitsFor(state, 'ship', 'evidence') &&
      state.rounds.length <= state.settings.maxRounds,
    draft: lastDraft,
    bindsDraft: true,
    transition: { kind: 'revised' },
  },
  note: {
    command: 'revise',
    isOpen: (state) =>
      state.settings.hasWriter &&
      !state.escalation &&
      shippedRound(state) === null &&
      !waitsFor(state, 'permission', 'ship', 'evidence'),
    isOffered: (state) => waitOf(state) === null || waitsFor(state, 'base'),
    draft: (state) => (state.rounds.length > 1 ? lastDraft(state) : null),
    transition: { kind: 'noted' },
  },
} satisfies Record<string, ActRule>;

export type ActName = keyof typeof ACTS;
export const ACT_NAMES = Object.keys(ACTS) as ActName[];
const RULES: Record<ActName, ActRule> = ACTS;

/** The acts, and the three things that a person does to a loop from outside it. */
export type ActionName = ActName | 'decide-edit' | 'continue' | 'cancel';

/** What is worth doing to an open loop now. */
export function offeredActions(state: LoopState): ActionName[] {
  const acts = ACT_NAMES.filter((name) => RULES[name].isOpen(state) && (RULES[name].isOffered?.(state) ?? true));
  if (waitsFor(state, 'rubric')) return ['decide-edit', ...acts, 'cancel'];
  // To ship an escalated loop is to override its judges, so more rounds come first.
  if (waitsFor(state, 'escalated')) {
    const overrides = acts.filter((name) => name === 'dismiss' || name === 'ship');
    return [...acts.filter((name) => !overrides.some((one) => one === name)), 'continue', ...overrides, 'cancel'];
  }
  const hasNoRoundLeft = waitsFor(state, 'ship') && !acts.includes('send-back');
  return hasNoRoundLeft ? [...acts, 'continue', 'cancel'] : [...acts, 'cancel'];
}

/** What a person types for it. */
export function commandFor(name: ActionName, id: string, rubricFile = 'FILE'): string {
  if (name === 'decide-edit') return `countersign rubric diff ${rubricFile}`;
  if (name === 'dismiss') return `countersign dismiss ${id} FINDING --note TEXT`;
  const command = name === 'continue' || name === 'cancel' ? name : RULES[name].command;
  return `countersign ${command} ${id}${command === 'revise' || command === 'continue' ? ' --note TEXT' : ''}`;
}

/** The act that a command means now, if any. */
export function actFor(state: LoopState, command: ActKind): ActName | null {
  return ACT_NAMES.find((name) => RULES[name].command === command && RULES[name].isOpen(state)) ?? null;
}

/** What the sender took for granted. Only the client records these, and each can only have an act refused. */
export interface Conditions {
  /** Of `ship`: that the loop ends as approved. */
  ifApproved?: boolean;
  /** Of `ship` as an override: the `obstaclesKey` of what stood against the draft. */
  obstacles?: string;
  /** Of `revise` and `retry`, whose meaning depends on what the loop waits for: the act that is meant. */
  does?: ActName;
  /** Of an answer: what the writer had asked. Its files, and so the act's draft, may be the same for a later question. */
  question?: string;
  /** Of a decision on a rubric's edit: the proposal that was read, and the version that it was compared with. */
  proposal?: string;
  against?: string;
}

export interface Accepted {
  accepted: true;
  name: ActName;
  transition: Transition;
  /** The draft that the act came to mean. */
  target: string | null;
}

type Ruling = Accepted | { accepted: false; reason: string };

/** Whether the loop, as it stands, can take an act whose sender has been checked. */
export function ruleOn(id: string, state: LoopState, { kind, target, note }: ActRequest): Ruling {
  if (state.outcome) return refuse(hasEnded(id, state.outcome.status));
  if (kind === 'revise' && !note?.trim()) return refuse('a note must tell the writer what to change');
  const name = actFor(state, kind);
  if (name === null) return refuse(whyNone(id, state, kind));

  const rule = RULES[name];
  if (rule.transition === 'ship') return ruleOnShip(id, state, target);
  if (name === 'dismiss') return { accepted: true, name, transition: rule.transition, target };
  const draft = rule.draft?.(state) ?? null;
  // Nobody may allow what they have not seen.
  if (name === 'allow' && target === null) return refuse(NEEDS_HASH);
  if (rule.bindsDraft && target !== null && target !== draft)
    return refuse(`another draft is the one that waits. See it with \`countersign diff ${id}\`.`);
  // At the end the loop asks only once, so `allow` also ships a draft that retires tests.
  const round = state.rounds.length - 1;
  const ships = name === 'allow' && waitsFor(state, 'permission') && state.rounds[round]?.summary?.needsPerson;
  return { accepted: true, name, transition: ships ? { kind: 'shipped', round } : rule.transition, target: draft };
}

const NEEDS_HASH = 'it must give the hash of what it allows, as "draft"';

/** Unlike any other act, a ship may name any draft that has been judged. */
function ruleOnShip(id: string, state: LoopState, target: string | null): Ruling {
  const named = candidates(state.rounds).findLast(({ summary }) => summary.draft === target);
  const round = target === null ? roundToShip(state) : named?.n;
  if (round === undefined)
    return refuse(
      target === draftOfRound(state.rounds, 0)
        ? 'that draft is the same as the base'
        : 'no judged draft of this loop has that hash',
    );
  if (target === null && round !== null && state.rounds[round]?.summary?.isGuarded)
    return refuse(`the draft has guarded changes, so ${NEEDS_HASH}`);
  if (round === null && state.escalation) return refuse(`the loop has no draft to ship. ${toContinue(id)}`);
  return {
    accepted: true,
    name: 'ship',
    transition: { kind: 'shipped', round },
    target: draftOfRound(state.rounds, round),
  };
}

/** Why a command means no act now. A refusal ends with the command that does what the person wanted. */
function whyNone(id: string, state: LoopState, command: ActKind): string {
  const isShipped = shippedRound(state) !== null;
  switch (command) {
    case 'ship':
      return isShipped
        ? 'a draft has already been shipped'
        : `this loop was started with ship-it off. Use \`countersign continue ${id} --ship-it allowed\`.`;
    case 'allow':
      if (!isQuestionAlone(state)) return `the loop asks for no permission. ${whatNow(id, state)}`;
      return `the writer asks a question, and there is nothing to allow. Answer it with \`${commandFor('answer', id)}\`.`;
    case 'dismiss':
      return isShipped ? 'a draft has already been shipped' : `no finding of a reviewer stands. ${whatNow(id, state)}`;
    case 'revise':
      if (!state.settings.hasWriter) return `a review has no writer. ${toContinue(id)}`;
      if (state.escalation) return `the loop has escalated, and has no round left. ${toContinue(id)}`;
      return `${isShipped ? 'a draft has already been shipped' : 'no round is left'}. ${toContinue(id)}`;
    default:
      return `there is nothing to retry: no step has failed, and the last draft has not failed the checks. ${whatNow(id, state)}`;
  }
}

/** The state that the loop is in, and the commands that fit it. */
export function whatNow(id: string, state: LoopState): string {
  const commands = offeredActions(state)
    .filter((name) => name !== 'cancel')
    .map((name) => `\`${commandFor(name, id)}\``);
  const toDo = waitOf(state) === null ? `\`countersign wait ${id}\` to follow it` : commands.join(', or ');
  return `The loop is ${describeStatus(statusOf(decide(state)))}. Use ${toDo}.`;
}

export function toContinue(id: string): string {
  return `To have a writer go on from its draft, use \`countersign continue ${id} --note TEXT\`.`;
}

export function hasEnded(id: string, status: string): string {
  return `the loop has ended as ${status}. ${toContinue(id)}`;
}

export const IS_BEING_CANCELLED =
  'the loop has been cancelled, and ends as soon as it can. `countersign continue` goes on from its draft.';

export function wouldBeOverridden(id: string): string {
  const why = 'the draft has not passed, was sent back, or passed before an edit of the rubric';
  return `the loop would end as overridden: ${why}. See \`countersign status ${id}\`.`;
}

function waitsFor(state: LoopState, ...reasons: Wait['reason'][]): boolean {
  return reasons.some((reason) => reason === waitOf(state));
}

function isQuestionAlone(state: LoopState): boolean {
  return waitingWrite(state) !== null && state.rounds.at(-1)?.question === 'alone';
}

function hasFailedGate(state: LoopState): boolean {
  const summary = state.rounds.at(-1)?.summary;
  return Boolean(summary && !summary.gatePassed && !isBase(state.rounds, summary) && shippedRound(state) === null);
}

/** The hash of what a loop asks about. */
export function waitingWrite(state: LoopState): string | null {
  return waitOf(state) === 'permission' ? (state.rounds.at(-1)?.request ?? lastDraft(state)) : null;
}

function shipWouldAllow(state: LoopState): boolean {
  return waitOf(state) === 'ship' && state.rounds.at(-1)?.summary?.isGuarded === true;
}

function lastDraft({ rounds }: LoopState): string | null {
  return draftOfRound(rounds, rounds.length - 1);
}

function refuse(reason: string): Ruling {
  return { accepted: false, reason };
}
