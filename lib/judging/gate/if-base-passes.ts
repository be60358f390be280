import type { Check } from '../../rubric/rubric.js';
import type { Uncounted } from '../verdicts/verdict.js';
import type { JudgedCheck } from './check.js';
import { KilledError } from './outcome.js';

// Decides on the base whether a check with `ifBasePasses` counts.

/** It gets one try and half of its time, so that one which counts has some to spare on every draft. */
export async function tryOnBase(
  check: Check,
  judge: (check: Check) => Promise<JudgedCheck>,
): Promise<JudgedCheck | Uncounted> {
  try {
    const judged = await judge({ ...check, retries: 0, timeoutMs: check.timeoutMs / 2 });
    const { passed, name, problem } = judged.result;
    return passed ? { ...judged, check } : { name, problem: problem ?? 'it failed' };
  } catch (error) {
    // A type checker that runs out of memory would otherwise hold up every loop.
    if (!(error instanceof KilledError)) throw error;
    return { name: check.name, problem: 'it was killed' };
  }
}

export function uncountedWarning({ name, problem }: Uncounted): string {
  return `The check ${name} does not count, since it does not pass on the base: ${problem}.`;
}
