import { UnreadableAnswer } from '../agents/answers.js';
import { redactor } from '../commands/secrets.js';
import type { Conversation } from '../ledger/journal.js';
import type { Memory } from './memory.js';

/**
 * Tells an attempt what was wrong with the answers of the attempts before it, and keeps what is wrong with its own.
 * Faults belong to one conversation, so those of a policy reviewer reach no other agent.
 */
export async function withFaults<T>(
  memory: Memory,
  env: NodeJS.ProcessEnv,
  conversation: Conversation,
  ask: (faults: string[]) => Promise<T>,
): Promise<T> {
  const kept = { ...conversation, part: conversation.part === 'second turns' ? 'second faults' : 'faults' };
  const faults = (await memory.read(kept)).map(String);
  try {
    return await ask(faults);
  } catch (error) {
    if (error instanceof UnreadableAnswer) await memory.add(kept, faults.length, redactor(env)(error.fault));
    throw error;
  }
}
