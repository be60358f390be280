import type { ShipMode } from '../types/options.js';
import type { EscalationReason, Status } from '../views/loop.js';
import type { Summary } from './summary.js';

export interface Settings {
  maxRounds: number;
  shipIt: ShipMode;
  waitForMs: number;
  stepTimeoutMs: number;
  ifFailing: boolean;
}

/** Where the rubric stands in the ledger. */
export interface RubricStanding {
  version: string;
  /** Whether an edit waits for an owner. */
  pending: boolean;
}

export function hasMoved(known: RubricStanding, now: RubricStanding): boolean {
  return known.version !== now.version || known.pending !== now.pending;
}

export interface RoundState {
  /** Null until the gate has spoken. */
  summary: Summary | null;
  /** Whether an owner sent this round's draft back. */
  revised: boolean;
  /** Set where the money ran out before its writer had finished. */
  outOfBudget?: true;
}

/** A wait that a step's failure began. */
export type Hold = { reason: 'error' } | { reason: 'limit'; untilMs: number };

export type Outcome =
  | { status: Extract<Status, 'approved' | 'overridden'>; round: number }
  | { status: Extract<Status, 'unchanged' | 'cancelled'> }
  | { status: 'escalated'; reason: EscalationReason };

/** Plain JSON, so that a loop can continue as new. */
export interface LoopState {
  settings: Settings;
  rubric: RubricStanding;
  /** Index 0 is the base; index n is round n, present once its writer has finished. */
  rounds: RoundState[];
  hold: Hold | null;
  /** When the present run of limits began, so that `waitForMs` bounds them together. */
  limitedSinceMs: number | null;
  /** An accepted "ship it". With no round, it takes the first draft to be judged. */
  ship: { round: number | null } | null;
  escalation: { reason: EscalationReason; splitDone: boolean } | null;
  outcome: Outcome | null;
}

export type Transition =
  | { kind: 'written'; round: number; gaveUp: boolean; outOfBudget?: true }
  | { kind: 'judged'; round: number; summary: Summary }
  | { kind: 'rubric'; standing: RubricStanding }
  | { kind: 'held'; hold: Hold; atMs: number }
  | { kind: 'limit-lifted' }
  | { kind: 'escalated'; reason: EscalationReason }
  | { kind: 'split' }
  | { kind: 'shipped'; round: number | null }
  | { kind: 'revised' }
  | { kind: 'retried' }
  | { kind: 'ended'; outcome: Outcome };

const UNJUDGED: RoundState = { summary: null, revised: false };

export function initialState(settings: Settings, rubric: RubricStanding): LoopState {
  const nothing = { hold: null, limitedSinceMs: null, ship: null, escalation: null, outcome: null };
  return { settings, rubric, rounds: [UNJUDGED], ...nothing };
}

export function apply(state: LoopState, change: Transition): LoopState {
  switch (change.kind) {
    case 'written':
      // What a writer leaves behind as it gives up is not offered as a draft.
      if (change.gaveUp) return apply(state, { kind: 'escalated', reason: 'gave-up' });
      return {
        ...state,
        rounds: [...state.rounds, change.outOfBudget ? { ...UNJUDGED, outOfBudget: true } : UNJUDGED],
        limitedSinceMs: null,
      };
    case 'judged':
      return { ...withRound(state, change.round, { summary: change.summary }), limitedSinceMs: null };
    case 'rubric': {
      if (change.standing.version === state.rubric.version) return { ...state, rubric: change.standing };
      // A new version may be the very mend that an error waited for, and may have other owners than an early ship's.
      const hold = state.hold?.reason === 'error' ? null : state.hold;
      return { ...state, rubric: change.standing, hold, ship: state.ship?.round ? state.ship : null };
    }
    case 'held':
      return {
        ...state,
        hold: change.hold,
        limitedSinceMs: change.hold.reason === 'limit' ? (state.limitedSinceMs ?? change.atMs) : null,
      };
    case 'limit-lifted':
      return { ...state, hold: null };
    case 'escalated':
      return { ...state, hold: null, escalation: { reason: change.reason, splitDone: false } };
    case 'split':
      return state.escalation ? { ...state, escalation: { ...state.escalation, splitDone: true } } : state;
    case 'shipped':
      return { ...state, ship: { round: change.round }, hold: change.round === null ? state.hold : null };
    case 'revised':
      return withRound(state, state.rounds.length - 1, { revised: true });
    case 'retried':
      if (state.hold) return { ...state, hold: null, limitedSinceMs: null };
      return withRound(state, state.rounds.length - 1, { summary: null });
    case 'ended':
      return { ...state, outcome: change.outcome };
  }
}

function withRound(state: LoopState, n: number, update: Partial<RoundState>): LoopState {
  return { ...state, rounds: state.rounds.map((round, i) => (i === n ? { ...round, ...update } : round)) };
}
