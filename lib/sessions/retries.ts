import { setTimeout as sleep } from 'node:timers/promises';
import { UnreadableAnswer } from '../agents/answers.js';
import { isTransient, StepError } from '../common/errors.js';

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
