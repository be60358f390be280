import { Ledger } from '../../lib/ledger/ledger.js';
import { type Kill, PARTS, type Served } from './faults.js';

export const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

/** Holds the ledger against what the provider saw. */
export async function report(
  db: Ledger,
  served: Served[],
  kills: Kill[],
): Promise<{ figures: [string, string][]; breaches: string[] }> {
  const replies = await db.query<{ thinking: string }>(
    `SELECT entry->'content'->0->>'thinking' AS thinking FROM turns WHERE loop_id LIKE 'chaos-%' AND entry->>'kind' = 'reply'`,
  );
  const calls = await db.query<{ serial: number }>(
    `SELECT input_tokens::int AS serial FROM calls WHERE loop_id LIKE 'chaos-%' AND model <> 'command'`,
  );
  const lives = await db.query<{ times: Date[] }>(
    `SELECT array_agg(at ORDER BY at) AS times
     FROM (SELECT loop_id, at FROM events UNION ALL SELECT loop_id, created_at FROM calls) AS entries
     WHERE loop_id LIKE 'chaos-%' GROUP BY loop_id`,
  );

  const stored = new Set(replies.map(({ thinking }) => Number(thinking.replace('call ', ''))));
  const repeats = repeatedCalls(served, stored);
  const spend = auditSpend(
    served,
    calls.map(({ serial }) => serial),
    kills,
  );
  const stalls = lives.flatMap(({ times }) => stallsOf(times.map(Number), kills));
  const longest = (values: number[]): string => seconds(Math.max(0, ...values));
  const killsOf = (name: string): Kill[] => kills.filter(({ part }) => part === name);
  const faults = ['429', '529', 'cut'].map(
    (kind) => `${served.filter(({ fault }) => fault === kind).length} × ${kind}`,
  );
  return {
    figures: [
      ['Kills', PARTS.map((part) => `${part} ${killsOf(part).length}`).join(', ')],
      ['Model requests', `${served.length}, with ${faults.join(', ')}`],
      ['Stored replies asked again', `${repeats.length} of ${stored.size}`],
      ['Billed calls not in the ledger', `${spend.missed} of ${spend.billed}`],
      [
        'Longest restart',
        PARTS.map((part) => `${part} ${longest(killsOf(part).map(({ restartMs }) => restartMs))}`).join(', '),
      ],
      ['Longest recovery of a loop', longest(stalls.map(({ recoveryMs }) => recoveryMs))],
      ['Longest stall across several kills', longest(stalls.map(({ wholeMs }) => wholeMs))],
    ],
    breaches: [...repeats, ...spend.breaches],
  };
}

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
interface Stall {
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
