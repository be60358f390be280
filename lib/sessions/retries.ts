import { setTimeout as sleep } from 'node:timers/promises';
import { UnreadableAnswer } from '../agents/answers.js';
import { StepError } from '../common/errors.js';

const ATTEMPTS = 3;
/** For an overloaded provider, or a limit that lifts soon. */
const PATIENT_ATTEMPTS = 6;
const MAX_WAIT_MS = 120_000;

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
  if (recovery.kind === 'retry') {
    const maxAttempts = recovery.transient ? PATIENT_ATTEMPTS : ATTEMPTS;
    return attempt < maxAttempts ? backOffMs : null;
  }
  if (recovery.kind !== 'limit' || attempt >= PATIENT_ATTEMPTS) return null;
  return Math.max(backOffMs, (recovery.resetAtMs ?? 0) - Date.now());
}
