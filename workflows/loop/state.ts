export type Judge = 'gate' | 'evidence' | 'review' | 'policy';

/** What the workflow knows of a draft under one rubric version: counts and hashes, safe to show in a history. */
export interface DraftSummary {
  draft: string;
  version: string;
  /** The judge that has yet to speak. Null once the draft is fully judged. */
  next: Judge | null;
  gatePassed: boolean;
  /** Set where the gate fails only by checks that may fail. A person can take the draft, and nobody else. */
  isExcused?: true;
  /** Set where the gate fails by hidden checks alone, as a base often does by design. */
  failsOnlyHidden?: true;
  /** Set where the gate could not tell something. */
  isInDoubt?: true;
  score: number | null;
  /** How many findings block it. */
  blocking: number;
  /** Equal for two drafts with the same blocking findings. */
  blockingKey: string;
  /** How many items the reviewer could neither pass nor fail. */
  blocked: number;
  /** Whether the policy, a retired test or a doubt calls for a person. */
  needsPerson: boolean;
  /** Set where that is for its retired tests alone. */
  onlyRetires?: true;
  /** Set where it has guarded changes that no person has allowed yet. */
  isGuarded?: true;
  /** Set where it changes nothing, and the reviewer has found that the task needs no change. */
  isAlreadyDone?: true;
  /** Set where a reviewer's finding blocks it, and where an owner has dismissed one. */
  isDismissible?: true;
  hasDismissal?: true;
  /** Set where a guarded change was dropped from its write. */
  isPartial?: true;
  /** Set where another release ran its gate. */
  isOutdated?: true;
  /** Passing tests, then each metric's distance from its bound, turned so that more is better. */
  progress: (number | null)[];
}

/** The one definition of a pass. A person may still be called for. */
export function passes(summary: DraftSummary): boolean {
  return summary.next === null && summary.gatePassed && summary.blocking === 0 && summary.blocked === 0;
}

export type ShipMode = 'allowed' | 'required' | 'off';
export const ESCALATION_REASONS = ['cap', 'stalled', 'gave-up', 'budget', 'retired', 'undecided', 'timeout'] as const;
export type EscalationReason = (typeof ESCALATION_REASONS)[number];

export interface Settings {
  maxRounds: number;
  shipIt: ShipMode;
  waitForMs: number;
  stepTimeoutMs: number;
  ifFailing: boolean;
  /** Set where a person at a terminal has started it, and can say what a red base means. */
  asksIfRed?: true;
  /** How often a step says that it is alive. Absent for the default. */
  heartbeatMs?: number;
  /** With none, the given draft is judged and the loop ends. */
  hasWriter: boolean;
  /** Set where round 1 is given. To take all of that back is not to find the task done. */
  isGiven?: true;
}

/** Where the rubric stands in the ledger. */
export interface RubricStanding {
  version: string;
  /** Whether an edit waits for an owner. */
  pending: boolean;
}

/** This version, with no edit pending. */
export function settledAt(version: string): RubricStanding {
  return { version, pending: false };
}

/** What has become of an edit of a rubric. */
export type EditState = 'pending' | 'approved' | 'rejected' | 'withdrawn';

export function hasMoved(known: RubricStanding, now: RubricStanding): boolean {
  return known.version !== now.version || known.pending !== now.pending;
}

type Question = 'alone' | 'with-changes';

export interface RoundState {
  /** Null until the gate has spoken. */
  summary: DraftSummary | null;
  /** Whether an owner sent this round's draft back. */
  sentBack: boolean;
  /** Set where only its gate is run before the writer goes on: it is unfinished, or a note has come since. */
  toWriter?: true;
  /** Set where the money ran out before its writer had finished. */
  outOfBudget?: true;
  /** The hash of its whole write, while a person has to answer before any judge may run. */
  request?: string;
  /** Set where that write is unfinished, and ends in a question: alone, or together with guarded changes. */
  question?: Question;
  /** Set once a person has had its failed gate run again. */
  gateRetried?: true;
}

/** A wait that a step's failure began. */
export type Hold = { reason: 'error' } | { reason: 'limit'; untilMs: number };

export type Outcome =
  | { status: 'approved' | 'overridden'; round: number; branch?: string | null; commit?: string | null }
  | { status: 'unchanged' }
  | { status: 'cancelled' }
  | { status: 'escalated'; reason: EscalationReason };

/** Plain JSON, so that a loop can continue as new. */
export interface LoopState {
  settings: Settings;
  rubric: RubricStanding;
  /** Index 0 is the base; index n is round n, present once its writer has finished. */
  rounds: RoundState[];
  /** How many notes have come that no wait asked for. */
  notes: number;
  hold: Hold | null;
  /** When the present run of limits began, so that `waitForMs` bounds them together. */
  limitedSinceMs: number | null;
  /** An accepted "ship it". With no round, it takes the first draft to be judged. */
  ship: { round: number | null } | null;
  escalation: { reason: EscalationReason; splitDone: boolean } | null;
  outcome: Outcome | null;
}

export type Transition =
  /** `notesHad` counts the notes that were in the writer's prompt. `isPreviewed` lets the review begin beside the gate. */
  | {
      kind: 'written';
      round: number;
      gaveUp: boolean;
      wasStopped?: true;
      outOfBudget?: true;
      notesHad?: number;
      isPreviewed?: true;
    }
  | { kind: 'judged'; round: number; summary: DraftSummary }
  | { kind: 'asked'; round: number; write: string; question?: Question }
  | { kind: 'allowed' }
  /** The write goes back to its writer: its guarded changes were refused, or its question was answered. */
  | { kind: 'refused' }
  | { kind: 'resumed' }
  | { kind: 'rubric'; standing: RubricStanding }
  | { kind: 'held'; hold: Hold; atMs: number }
  | { kind: 'limit-lifted' }
  | { kind: 'escalated'; reason: EscalationReason }
  | { kind: 'split' }
  | { kind: 'shipped'; round: number | null }
  /** A person shipped on condition that the draft is approved. It no longer is, so the ship is dropped. */
  | { kind: 'ship-lapsed' }
  /** How the drafts stand now. */
  | { kind: 'dismissed'; summaries: DraftSummary[] }
  | { kind: 'revised' }
  | { kind: 'noted' }
  | { kind: 'retried' }
  | { kind: 'judges-retried' }
  | { kind: 'gate-retried' }
  | { kind: 'ended'; outcome: Outcome };

const UNJUDGED: RoundState = { summary: null, sentBack: false };

export function apply(state: LoopState, transition: Transition): LoopState {
  switch (transition.kind) {
    case 'written':
      // What a writer leaves behind as it gives up is kept, but is not judged and cannot be shipped.
      if (transition.gaveUp) return apply(state, { kind: 'escalated', reason: 'gave-up' });
      return { ...state, rounds: [...state.rounds, newRound(state, transition)], limitedSinceMs: null };
    case 'judged':
      return { ...withRound(state, transition.round, { summary: transition.summary }), limitedSinceMs: null };
    case 'asked':
      return withRound(state, transition.round, {
        summary: null,
        request: transition.write,
        question: transition.question,
      });
    case 'allowed':
      return afterAllowing(state);
    case 'refused':
      return backToWriter(state);
    case 'resumed':
      return { ...state, escalation: null };
    case 'rubric': {
      if (transition.standing.version === state.rubric.version) return { ...state, rubric: transition.standing };
      // A new version may be the very mend that an error waited for, and may have other owners than an early ship's.
      const hold = state.hold?.reason === 'error' ? null : state.hold;
      const ship = state.ship?.round === null ? null : state.ship;
      // It may also guard other paths, so the gate looks at a waiting write afresh.
      return { ...withLastRound(state, { request: undefined }), rubric: transition.standing, hold, ship };
    }
    case 'held':
      return {
        ...state,
        hold: transition.hold,
        limitedSinceMs: transition.hold.reason === 'limit' ? (state.limitedSinceMs ?? transition.atMs) : null,
      };
    case 'limit-lifted':
      return { ...state, hold: null };
    case 'escalated':
      return {
        ...state,
        hold: null,
        limitedSinceMs: null,
        escalation: { reason: transition.reason, splitDone: false },
      };
    case 'split':
      return state.escalation ? { ...state, escalation: { ...state.escalation, splitDone: true } } : state;
    case 'shipped':
      return { ...state, ship: { round: transition.round }, hold: transition.round === null ? state.hold : null };
    case 'ship-lapsed':
      return { ...state, ship: null };
    case 'dismissed':
      return afterDismissal(state, transition.summaries);
    case 'revised':
      return withLastRound(state, { sentBack: true });
    case 'noted':
      return { ...withLastRoundSentBack(state), notes: state.notes + 1 };
    case 'retried':
      return { ...state, hold: null, limitedSinceMs: null };
    case 'judges-retried':
      return withLastRound(state, { summary: null });
    case 'gate-retried':
      return { ...withLastRound(state, { summary: null, gateRetried: true }), escalation: null };
    case 'ended':
      return { ...state, outcome: transition.outcome };
  }
}

function afterAllowing(state: LoopState): LoopState {
  const { question, summary } = state.rounds.at(-1) ?? UNJUDGED;
  if (question) return backToWriter(state);
  return withLastRound(state, { request: undefined, summary: summary && { ...summary, isGuarded: undefined } });
}

function afterDismissal(state: LoopState, summaries: DraftSummary[]): LoopState {
  const rounds = state.rounds.map((round) => {
    const { draft, version, next } = round.summary ?? {};
    const summary = summaries.find((one) => one.draft === draft && one.version === version && one.next === next);
    return summary ? { ...round, summary } : round;
  });
  const wasForFindings = state.escalation?.reason === 'cap' || state.escalation?.reason === 'stalled';
  const goesOn = wasForFindings && clearedRound({ rounds }) !== null;
  return { ...state, rounds, escalation: goesOn ? null : state.escalation };
}

/** The round that a dismissal has left with nothing against it. No reviewer or owner may have faulted a later one. */
export function clearedRound({ rounds }: Pick<LoopState, 'rounds'>): number | null {
  const n = rounds.findLastIndex(
    ({ summary, sentBack, toWriter }) => !summary || summary.gatePassed || summary.isExcused || sentBack || toWriter,
  );
  const { summary, sentBack, toWriter } = rounds[n] ?? {};
  return n > 0 && summary?.hasDismissal && summary.blocking === 0 && !sentBack && !toWriter ? n : null;
}

function newRound({ notes }: LoopState, written: Transition & { kind: 'written' }): RoundState {
  const { wasStopped, outOfBudget, notesHad = 0 } = written;
  const toWriter = wasStopped ?? notesHad < notes;
  return { ...UNJUDGED, ...(outOfBudget && { outOfBudget }), ...(toWriter && { toWriter }) };
}

/** A draft that the gate has yet to judge is not marked as sent back, so the writer may hand it in again. */
function withLastRoundSentBack(state: LoopState): LoopState {
  const last = state.rounds.at(-1);
  if (!last || state.rounds.length === 1) return state;
  return withLastRound(state, { toWriter: true, sentBack: last.sentBack || last.summary !== null });
}

/** The writer takes the same round up again. */
function backToWriter(state: LoopState): LoopState {
  return { ...state, rounds: state.rounds.slice(0, -1) };
}

function withRound(state: LoopState, n: number, update: Partial<RoundState>): LoopState {
  return { ...state, rounds: state.rounds.map((round, i) => (i === n ? { ...round, ...update } : round)) };
}

function withLastRound(state: LoopState, update: Partial<RoundState>): LoopState {
  return withRound(state, state.rounds.length - 1, update);
}
