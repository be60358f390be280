import { chainOf, latestOf } from '../lib/ledger/relatives.js';
import type { Connection } from './connection.js';
import { summariesOf } from './loops.js';

/** For each loop, the one that stands for it now: the last that continues it, or else itself. */
export async function latestOfEach(connection: Connection, ids: string[]): Promise<string[]> {
  const ledger = await connection.ledger();
  const latest = new Map<string, string>();
  for (const { id, continuedBy } of await summariesOf(connection, ids))
    if (continuedBy) latest.set(id, (await latestOf(ledger, (await chainOf(ledger, id))[0] ?? id)).id);
  return ids.map((id) => latest.get(id) ?? id);
}
