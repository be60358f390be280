import type { Connection } from '../../client/connection.js';
import { targetsOf } from '../../client/landed.js';
import { viewWithTarget } from '../../client/landings.js';
import { groupedBy } from '../../lib/common/lists.js';
import { withoutPasswords } from '../../lib/common/text.js';
import { latestLandingOf, latestLandings } from '../../lib/ledger/landings.js';
import { idsOf } from '../../lib/ledger/ledger.js';
import { allSources, resultsOf, waitingRepairsOf } from '../../lib/ledger/results.js';
import { landedBranches } from '../../lib/shipping/merging/prunable.js';
import { type Candidate, candidatesAmong } from '../../lib/shipping/merging/ready.js';
import { nameOf } from '../../lib/workspace/git/repository.js';
import type { Landable, LandableLoop, ReadyResults } from './landing-views.js';
import { pageOfLoops } from './loops.js';

// The dashboard's query for the Land page.

const LANDINGS_SHOWN = 10;

/** Git is asked only about the repositories that have a result on this page. */
export async function landable(
  connection: Connection,
  { search, page }: { search?: string; page: number },
): Promise<Landable> {
  const db = await connection.ledger();
  const { loops, hasMore } = await pageOfLoops(db, { isLandable: true, search }, page);
  const names = new Map((await allSources(db)).map((source) => [source, nameOf(source)]));
  const shown = new Set(loops.map(({ source }) => names.get(source)));
  const sources = [...names.keys()].filter((source) => shown.has(names.get(source)));
  const all = await candidatesAmong(db, targetsOf(connection), await resultsOf(db, { sources }));
  const [latest, repairs] = [await latestLandingOf(db, idsOf(all)), await waitingRepairsOf(db)];

  const rowOf = (one: Candidate): LandableLoop => {
    const { id, title, status, source, target, builtOn, hold } = one;
    return {
      id,
      title,
      status,
      source,
      target,
      builtOn,
      hold,
      repository: names.get(source) ?? source,
      updatedAt: one.updatedAt.toISOString(),
      hasLanded: one.presence === 'landed',
      landing: latest.get(id) ?? null,
      waitingRepair: repairs.get(id) ?? null,
    };
  };
  const rows = new Map(all.map((one) => [one.id, rowOf(one)]));
  const isTaken = ({ hasLanded, landing }: LandableLoop): boolean => hasLanded || landing?.state === 'under-way';
  const free = [...rows.values()].filter((one) => !isTaken(one));
  const branches = search ? [] : await landedBranches(db, targetsOf(connection), sources);
  const records = await latestLandings(db, LANDINGS_SHOWN);
  return {
    loops: loops.flatMap(({ id }) => rows.get(id) ?? []),
    hasMore,
    ready: search ? [] : readyAmong(free),
    taken: idsOf([...rows.values()].filter(isTaken)),
    prunable: branches
      .filter(({ whyKept }) => whyKept === null)
      .map(({ id, repository, branch }) => ({ id, source: withoutPasswords(repository.location), branch })),
    landings: await Promise.all(records.map((record) => viewWithTarget(connection, record))),
  };
}

function readyAmong(free: LandableLoop[]): ReadyResults[] {
  const groups = groupedBy(free, ({ repository, target }) => `${repository}\n${target}`);
  return [...groups.values()].flatMap((group) => {
    const loops = group.filter(({ hold }) => hold === null);
    const held = group.filter(({ hold }) => hold !== null && hold !== 'superseded').length;
    const [first] = loops;
    return first?.target ? { source: first.source, target: first.target, loops, held } : [];
  });
}
