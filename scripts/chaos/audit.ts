import type { Kill } from './kill.js';
import type { Served } from './provider.js';

/** A reply can begin just after the signal was sent, before its connection is seen to close. */
const DYING_MS = 1000;

/** Requests for a reply that the ledger already held. `stored` has the serials of the stored replies. */
export function repeatedCalls(served: Served[], stored: Set<number>): string[] {
  return served
    .filter(({ serial }) => stored.has(serial))
    .flatMap((first) => served.filter(({ key, serial }) => key === first.key && serial > first.serial))
    .map(({ key }) => `${key} was asked again after its reply was stored.`);
}

/**
 * Compares the provider's bill with the ledger, whose rows `recorded` gives by serial. A call may be missing only if
 * the worker was killed before that loop's next call, which allows one call for each loop and kill.
 */
export function auditSpend(
  served: Served[],
  recorded: number[],
  kills: Kill[],
): { billed: number; missed: number; breaches: string[] } {
  const billed = served.filter(({ billedMs }) => billedMs !== null);
  const missed = billed.filter(({ serial }) => !recorded.includes(serial));
  const wasInFlight = (call: Served): boolean => {
    const nextMs = served.find(({ loop, serial }) => loop === call.loop && serial > call.serial)?.askedMs ?? Infinity;
    return kills.some(({ part, atMs }) => part === 'worker' && atMs > call.askedMs - DYING_MS && atMs < nextMs);
  };
  const unfounded = recorded.filter(
    (one, i) => recorded.indexOf(one) < i || !billed.some(({ serial }) => serial === one),
  );
  const breaches = [
    ...missed
      .filter((call) => !wasInFlight(call))
      .map(({ key }) => `The spend of ${key} is missing, with no kill to explain it.`),
    ...unfounded.map((serial) => `Call ${serial} is in the ledger more often than it was billed.`),
  ];
  return { billed: billed.length, missed: missed.length, breaches };
}

/** One loop's silence across one or more kills. */
export interface Stall {
  /** From the last of those kills to the loop's next entry in the ledger. */
  recoveryMs: number;
  /** From the first of them. */
  wholeMs: number;
}

/** `timesMs` are the moments of one loop's entries in the ledger, in order. */
export function stallsOf(timesMs: number[], kills: Kill[]): Stall[] {
  return timesMs.flatMap((endMs, i) => {
    const within = kills.map(({ atMs }) => atMs).filter((atMs) => atMs >= (timesMs[i - 1] ?? endMs) && atMs < endMs);
    return within.length > 0 ? [{ recoveryMs: endMs - Math.max(...within), wholeMs: endMs - Math.min(...within) }] : [];
  });
}
