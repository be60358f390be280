import { addTurn, type Conversation, turnsOf } from '../ledger/journal.js';
import { underLease } from '../ledger/lease.js';
import type { AgentStep } from './step.js';

/** Lists of JSON that belong to a conversation, and outlast an attempt. */
export interface Memory {
  read(conversation: Conversation): Promise<unknown[]>;
  /** `at` is the length of the list so far. */
  add(conversation: Conversation, at: number, entry: unknown): Promise<void>;
}

export function memoryOf({ services: { ledger }, loop, lease }: AgentStep): Memory {
  return {
    read: (conversation) => turnsOf(ledger, loop.id, conversation),
    add: (conversation, at, entry) => underLease(ledger, lease, (db) => addTurn(db, loop.id, conversation, at, entry)),
  };
}

/** Does `work`, unless its result is kept as that part of a conversation. */
export async function once<T>(memory: Memory, part: Conversation, work: () => Promise<T>): Promise<T> {
  const [kept] = await memory.read(part);
  if (kept !== undefined) return kept as T;
  const result = await work();
  await memory.add(part, 0, result);
  return result;
}
