import { LIMITS } from '../common/limits.js';
import type { StepName } from '../views/loop.js';
import { decide } from './decide.js';
import { candidates, defaultRound } from './rounds.js';
import type { Transition, LoopState } from './state.js';

export type ActKind = 'ship' | 'revise' | 'approve' | 'reject' | 'retry';

/** An act as it was sent. Nothing in it is believed yet. */
export interface ActRequest {
  kind: ActKind;
  id: string | null;
  by: string;
  note: string | null;
  /** The draft for `ship` and `revise`; the version for `approve` and `reject`. */
  target: string | null;
  signature: string | null;
}

/** A signal in the workflow's queue. */
export interface QueuedAct extends ActRequest {
  /** Names this one arrival, so that a retried activity is not taken for a replayed act. */
  arrival: string;
  /** What is wrong with the payload, if anything. */
  malformed: string | null;
  /** The step in flight, whose command could have sent it. */
  during: StepName | null;
}

export function isRubricAct(kind: ActKind): kind is 'approve' | 'reject' {
  return kind === 'approve' || kind === 'reject';
}

const MAX_CHARS = { by: 200, id: 200, note: LIMITS.noteChars, signature: 4000, draft: 64, version: 64 };

/** Anything may arrive as a signal, so this never throws, and what it keeps is bounded. */
export function readSignal(kind: ActKind, payload: unknown): ActRequest & { malformed: string | null } {
  const isObject = typeof payload === 'object' && payload !== null && !Array.isArray(payload);
  const fields: Record<string, unknown> = isObject ? { ...payload } : {};
  const problems = isObject ? [] : ['the payload must be an object such as {"by": "you@example.com"}'];
  const targetKey = isRubricAct(kind) ? 'version' : 'draft';
  const read = (key: keyof typeof MAX_CHARS): string | null => {
    const value = fields[key] ?? null;
    if (value === null || (typeof value === 'string' && value.length <= MAX_CHARS[key])) return value;
    problems.push(`"${key}" must be text of at most ${MAX_CHARS[key]} characters`);
    return null;
  };
  const act = {
    id: read('id'),
    note: read('note'),
    target: kind === 'retry' ? null : read(targetKey),
    signature: read('signature'),
  };
  const by = read('by')?.trim() ?? '';
  if (!by) problems.push('"by" must say who acts');
  // A misspelt target must not fall back to the default draft.
  const unknown = Object.keys(fields).find((key) => !['by', 'id', 'note', 'signature', targetKey].includes(key));
  if (unknown !== undefined) problems.push(`"${unknown.slice(0, 40)}" is not a field of this signal`);
  return { kind, by, ...act, malformed: problems[0] ?? null };
}

export type Ruling =
  { accepted: true; change: Transition; target: string | null } | { accepted: false; reason: string };

/** Whether the loop, as it stands, can take an act whose sender has been checked. */
export function ruleOn(state: LoopState, act: ActRequest): Ruling {
  if (state.outcome) return refuse(`the loop has ended as ${state.outcome.status}`);
  if (act.kind === 'ship') return ruleOnShip(state, act);
  const next = decide(state);
  const waitsFor = next.kind === 'wait' ? next.reason : null;
  if (act.kind === 'revise') return ruleOnRevise(state, act, waitsFor === 'ship');
  if (waitsFor === 'limit' || waitsFor === 'error') return accept({ kind: 'retried' }, null);
  // The ledger counts the retries that name a draft, and keys its verdicts by that count.
  if (waitsFor === 'evidence') return accept({ kind: 'retried' }, state.rounds.at(-1)?.summary?.draft ?? null);
  return refuse('the loop does not wait for a limit, an error or evidence');
}

function ruleOnShip(state: LoopState, { target }: ActRequest): Ruling {
  if (state.settings.shipIt === 'off') return refuse('this loop was started with ship-it off');
  if (state.ship && (state.ship.round ?? defaultRound(state))) return refuse('a draft has already been shipped');
  if (target === null) {
    const round = defaultRound(state);
    if (round === null && state.escalation) return refuse('the loop has no draft to ship');
    return accept({ kind: 'shipped', round }, state.rounds[round ?? -1]?.summary?.draft ?? null);
  }
  const named = candidates(state).findLast(({ summary }) => summary.draft === target);
  if (named) return accept({ kind: 'shipped', round: named.n }, target);
  if (target === state.rounds[0]?.summary?.draft) return refuse('that draft is the same as the base');
  return refuse('no judged draft of this loop has that hash');
}

function ruleOnRevise(state: LoopState, { target, note }: ActRequest, waitsForShip: boolean): Ruling {
  const draft = state.rounds.at(-1)?.summary?.draft ?? null;
  if (!waitsForShip) return refuse('no draft waits for ship');
  if (target !== null && target !== draft) return refuse('another draft is the one that waits');
  if (!note?.trim()) return refuse('a note must tell the writer what to change');
  if (state.rounds.length > state.settings.maxRounds) return refuse('no round is left');
  return accept({ kind: 'revised' }, draft);
}

function accept(change: Transition, target: string | null): Ruling {
  return { accepted: true, change, target };
}

function refuse(reason: string): Ruling {
  return { accepted: false, reason };
}
