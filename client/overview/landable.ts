import { landingFactsOf, latestLandings, viewLanding } from '../../lib/ledger/landings.js';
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
  const facts = await landingFactsOf(
    db,
    loops.map(({ id }) => id),
  );
  const records = await latestLandings(db, LANDINGS_SHOWN);
  return {
    loops: loops.flatMap((loop) => facts.filter(({ id }) => id === loop.id).map((more) => ({ ...loop, ...more }))),
    hasMore,
    landings: await Promise.all(records.map((record) => viewLanding(db, record))),
  };
}
