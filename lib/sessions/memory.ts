import { underLease } from '../ledger/lease.js';
import { addTurn, turnsOf } from '../ledger/turns.js';
import type { AgentStep } from './step.js';

/** Named lists of JSON, which outlast an attempt. */
export interface Memory {
  read(name: string): Promise<unknown[]>;
  /** `at` is the length of the list so far. */
  add(name: string, at: number, entry: unknown): Promise<void>;
}

export function memoryOf({ services: { ledger }, loop, lease }: AgentStep): Memory {
  return {
    read: (name) => turnsOf(ledger, loop.id, name),
    add: (name, at, entry) => underLease(ledger, lease, (db) => addTurn(db, loop.id, name, at, entry)),
  };
}

/** Does `work`, unless its result is kept under that name. */
export async function once<T>(memory: Memory, name: string, work: () => Promise<T>): Promise<T> {
  const [kept] = await memory.read(name);
  if (kept !== undefined) return kept as T;
  const result = await work();
  await memory.add(name, 0, result);
  return result;
}
