import { StepError } from '../common/errors.js';
import type { Call } from '../types/call.js';
import { formatUsd } from '../views/wording.js';
import { TOKENS_PER_USD, weigh } from './budget.js';

/** Null when the cost of any call is not known. */
export function costOf(calls: Call[]): number | null {
  return calls.some(({ costUsd }) => costUsd === null) ? null : chargeOf(calls);
}

/** What calls take from a budget. As in a loop, a model with no price is charged by its tokens. */
export function chargeOf(calls: Call[]): number {
  return calls.reduce((sum, call) => sum + (call.costUsd ?? weigh(call) / TOKENS_PER_USD), 0);
}

/** The budget of one command, for agents that work outside any loop. */
export class LocalBudget {
  readonly calls: Call[] = [];

  constructor(readonly usd: number) {}

  add(call: Call): void {
    this.calls.push(call);
  }

  get leftUsd(): number {
    return this.usd - chargeOf(this.calls);
  }

  /** The dollars that are left. Throws where there are none. */
  allowance(): number {
    if (this.leftUsd > 0) return this.leftUsd;
    throw new StepError({ kind: 'budget' }, `${formatUsd(chargeOf(this.calls))} of ${formatUsd(this.usd)} is spent.`);
  }
}
