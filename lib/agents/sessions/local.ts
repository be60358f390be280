import { setTimeout as sleep } from 'node:timers/promises';
import { isTransient, StepError } from '../../common/errors.js';
import type { Conversation } from '../../ledger/journal.js';
import { formatUsd } from '../../views/wording.js';
import type { Journal } from '../agent.js';
import { UnreadableAnswer } from '../answers.js';
import type { Call } from '../registry.js';
import { TOKENS_PER_USD, weigh } from './budget.js';
import type { Memory } from './journal.js';

// For agents that work outside any loop, what the ledger and Temporal do for a step.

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

export interface Remembered {
  lists: Record<string, unknown[]>;
  calls: Call[];
}

/** What the ledger would keep of a step, for work outside any loop. `store` is called after each change. */
export class LocalMemory implements Memory {
  constructor(
    private readonly remembered: Remembered = { lists: {}, calls: [] },
    private readonly store: (remembered: Remembered) => void = () => undefined,
  ) {}

  get calls(): Call[] {
    return this.remembered.calls;
  }

  async read(conversation: Conversation): Promise<unknown[]> {
    return [...(this.remembered.lists[nameOf(conversation)] ?? [])];
  }

  async add(conversation: Conversation, _at: number, entry: unknown): Promise<void> {
    this.addTurn(conversation, entry);
  }

  /** Either may be missing. They are stored together. */
  addTurn(conversation: Conversation, entry: unknown, call?: Call): void {
    if (entry !== undefined) (this.remembered.lists[nameOf(conversation)] ??= []).push(entry);
    if (call) this.remembered.calls.push(call);
    this.store(this.remembered);
  }
}

function nameOf({ role, panelist = 0, part = 'turns' }: Conversation): string {
  return JSON.stringify([role, panelist, part]);
}

interface Local {
  memory: LocalMemory;
  budget: LocalBudget;
  announce: Journal['announce'];
  warn: (text: string) => void;
}

/** For an agent that works outside any loop. */
export function localJournal({ memory, budget, announce, warn }: Local, conversation: Conversation): Journal {
  return {
    load: () => memory.read(conversation),
    beforeCall: async () => budget.allowance(),
    async save({ call, entry }) {
      if (call) budget.add(call);
      memory.addTurn(conversation, entry, call);
    },
    announce,
    warn: async (text) => warn(text),
    // Nobody adds up a call that was cut short here, or reads a log.
    estimate: async () => undefined,
    log: async () => undefined,
  };
}

const ATTEMPTS = 3;
/** For a broken connection, or a limit that lifts soon. */
const PATIENT_ATTEMPTS = 6;
/** For an overloaded provider: about a quarter of an hour. */
const OUTAGE_ATTEMPTS = 36;
const OUTAGE_PAUSE_MS = 30_000;
const MAX_WAIT_MS = 15 * 60_000;

/** Tries work outside any loop again, as Temporal would a step. */
export async function withRetries<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      const waitMs = error instanceof StepError ? waitAfter(error, attempt) : null;
      if (waitMs === null || waitMs > MAX_WAIT_MS) throw error;
      await sleep(waitMs, undefined, { signal });
    }
  }
}

/** Null where it is not to be tried again. */
function waitAfter(error: StepError, attempt: number): number | null {
  const { recovery } = error;
  const backOffMs = error instanceof UnreadableAnswer ? 0 : 1000 * 2 ** (attempt - 1);
  if (recovery.kind === 'outage' && recovery.cause === 'provider')
    return attempt < OUTAGE_ATTEMPTS ? Math.min(backOffMs, OUTAGE_PAUSE_MS) : null;
  if (recovery.kind === 'retry' || recovery.kind === 'outage')
    return attempt < (isTransient(recovery) ? PATIENT_ATTEMPTS : ATTEMPTS) ? backOffMs : null;
  if (recovery.kind !== 'limit' || attempt >= PATIENT_ATTEMPTS) return null;
  return Math.max(backOffMs, (recovery.resetAtMs ?? 0) - Date.now());
}
