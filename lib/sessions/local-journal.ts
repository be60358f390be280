import type { Journal } from '../agents/agent.js';
import type { Conversation } from '../ledger/journal.js';
import type { LocalBudget } from './local-budget.js';
import type { LocalMemory } from './notebook.js';

export interface Local {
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
