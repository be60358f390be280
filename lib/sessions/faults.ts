import { UnreadableAnswer } from '../agents/answers.js';
import { redactor } from '../commands/secrets.js';
import { underLease } from '../ledger/lease.js';
import { addTurn, turnsOf } from '../ledger/turns.js';
import type { AgentStep } from './step.js';

/**
 * Tells an attempt what was wrong with the answers of the attempts before it, and keeps what is wrong with its own.
 * Faults belong to one conversation, so those of a policy reviewer reach no other agent.
 */
export async function withFaults<T>(
  { services, loop, lease }: AgentStep,
  conversation: string,
  ask: (faults: string[]) => Promise<T>,
): Promise<T> {
  const { ledger, env } = services;
  const name = `${conversation}/faults`;
  const faults = (await turnsOf(ledger, loop.id, name)).map(String);
  try {
    return await ask(faults);
  } catch (error) {
    if (error instanceof UnreadableAnswer) {
      const fault = redactor(env)(error.fault);
      await underLease(ledger, lease, (db) => addTurn(db, loop.id, name, faults.length, fault));
    }
    throw error;
  }
}
