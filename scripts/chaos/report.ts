import { Ledger } from '../../lib/ledger/ledger.js';
import { auditSpend, repeatedCalls, stallsOf } from './audit.js';
import { type Kill, PARTS } from './kill.js';
import type { Served } from './provider.js';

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
