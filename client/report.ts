import { reportOfLanding } from '../lib/forges/report-of-landing.js';
import { reportOf } from '../lib/forges/report-of.js';
import { findLanding } from '../lib/ledger/landings.js';
import { roundOf } from './acts.js';
import type { Connection } from './connection.js';
import { readLoop } from './loops.js';

/** Of a loop, or of a landing. */
export async function report(connection: Connection, id: string, round?: number): Promise<string> {
  const ledger = await connection.ledger();
  const landing = await findLanding(ledger, id);
  if (landing) return reportOfLanding(ledger, landing);
  const loop = await readLoop(connection, id);
  return reportOf(ledger, loop, round === undefined ? undefined : roundOf(loop, round));
}
