import { viewLanding } from '../../lib/ledger/landing-view.js';
import { landingsThatTook, latestLandings } from '../../lib/ledger/parents.js';
import type { Connection } from '../connection.js';
import { pageOfLoops } from './page.js';
import type { Landable } from './views.js';

const LANDINGS_SHOWN = 10;

export async function landable(
  connection: Connection,
  { search, page }: { search?: string; page: number },
): Promise<Landable> {
  const db = await connection.ledger();
  const { loops, hasMore } = await pageOfLoops(db, { isLandable: true, search }, page);
  const takenBy = await landingsThatTook(
    db,
    loops.map(({ id }) => id),
  );
  const records = await latestLandings(db, LANDINGS_SHOWN);
  return {
    loops: loops.map((loop) => ({ ...loop, landing: takenBy.get(loop.id) ?? null })),
    hasMore,
    landings: await Promise.all(records.map((record) => viewLanding(db, record))),
  };
}
