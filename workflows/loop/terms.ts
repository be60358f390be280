// What goes into `reviewLoop`, and what comes out.
import { RUBRIC_ATTRIBUTE, STATUS_ATTRIBUTE } from './names.js';
import { bestRound } from './rounds.js';
import type { EscalationReason, LoopState, Outcome, ShipMode } from './state.js';

export interface Terms {
  maxRounds: number;
  shipIt: ShipMode;
}

/** The result of `reviewLoop`. A loop that is cancelled has none: its workflow ends as cancelled. */
export interface LoopResult {
  status: 'approved' | 'overridden' | 'unchanged' | 'escalated';
  /** Why it escalated. */
  reason: EscalationReason | null;
  /** The delivered round or, when escalated, the best. */
  round: number | null;
  branch: string | null;
  commit: string | null;
}

/**
 * The terms that bind: those that were prepared, or the starter's where they are stricter. Anyone can start a workflow,
 * so `asked` may be anything. `ignored` names what it could not have.
 */
export function stricterTerms(
  prepared: Terms,
  asked: Partial<Record<keyof Terms, unknown>>,
  { needsPerson }: { needsPerson: boolean },
): { terms: Terms; ignored: (keyof Terms)[] } {
  const rounds = Number.isInteger(asked.maxRounds) ? Number(asked.maxRounds) : 0;
  // `required` and `off` each tighten `allowed`. Neither may replace the other: one permits overrides, one needs no yes.
  const stricterModes: ShipMode[] =
    prepared.shipIt !== 'allowed' ? [] : needsPerson ? ['required'] : ['required', 'off'];
  const terms = {
    maxRounds: rounds >= 1 ? Math.min(rounds, prepared.maxRounds) : prepared.maxRounds,
    shipIt: stricterModes.find((mode) => mode === asked.shipIt) ?? prepared.shipIt,
  };
  const keys = ['maxRounds', 'shipIt'] as const;
  return { terms, ignored: keys.filter((key) => asked[key] !== undefined && asked[key] !== terms[key]) };
}

export function resultOf(state: LoopState, outcome: Exclude<Outcome, { status: 'cancelled' }>): LoopResult {
  const nothing = { reason: null, round: null, branch: null, commit: null };
  return { ...nothing, ...(outcome.status === 'escalated' && { round: bestRound(state) }), ...outcome };
}

/** The options with which a client or a parent starts `reviewLoop` for a loop that the ledger holds. */
export interface LoopStart {
  workflowId: string;
  taskQueue: string;
  args: [Terms];
  staticDetails: string;
  typedSearchAttributes: { key: { name: string; type: 'KEYWORD' }; value: string }[];
}

/** A namespace that lacks our search attributes would refuse a start that has them. */
export function startOf(
  { id, taskQueue, spec }: { id: string; taskQueue: string; spec: Terms & { rubricLabel: string } },
  hasSearchAttributes: boolean,
): LoopStart {
  const attributes = { [STATUS_ATTRIBUTE]: 'running', [RUBRIC_ATTRIBUTE]: spec.rubricLabel.slice(-200) };
  return {
    workflowId: id,
    taskQueue,
    args: [{ maxRounds: spec.maxRounds, shipIt: spec.shipIt }],
    staticDetails: `The task, drafts and verdicts are in the ledger: \`countersign status ${id}\``,
    typedSearchAttributes: Object.entries(hasSearchAttributes ? attributes : {}).map(([name, value]) => ({
      key: { name, type: 'KEYWORD' },
      value,
    })),
  };
}
