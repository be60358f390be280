import type { Connection } from '../../client/connection.js';
import { targetsOf } from '../../client/landed.js';
import { readLanding, viewWithTarget } from '../../client/landings.js';
import { groupedBy } from '../../lib/common/lists.js';
import { withoutPasswords } from '../../lib/common/text.js';
import { findLanding, latestLandingOf, latestLandings } from '../../lib/ledger/landings.js';
import { type Db, idsOf } from '../../lib/ledger/ledger.js';
import { allSources, resultsOf, waitingRepairsOf } from '../../lib/ledger/results.js';
import { landedBranches } from '../../lib/shipping/merging/prunable.js';
import { type Candidate, candidatesAmong } from '../../lib/shipping/merging/ready.js';
import { toLandAgain } from '../../lib/views/landing.js';
import { nameOf } from '../../lib/workspace/git/repository.js';
import type { Landable, LandableLoop, LandingDetail, ReadyResults } from './landing-views.js';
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
  const names = await namesOfSources(db);
  const shown = new Set(loops.map(({ source }) => names.get(source)));
  const sources = [...names.keys()].filter((source) => shown.has(names.get(source)));
  const rows = await rowsOf(connection, sources, names);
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

export async function landingDetail(connection: Connection, id: string): Promise<LandingDetail> {
  const landing = await readLanding(connection, id);
  const db = await connection.ledger();
  const ids = toLandAgain(landing);
  const record = ids.length > 0 && (await findLanding(db, id));
  if (!record) return { ...landing, again: null };
  const names = await namesOfSources(db);
  const name = nameOf(landing.source);
  const rows = await rowsOf(
    connection,
    [...names.keys()].filter((source) => names.get(source) === name),
    names,
  );
  const loops = ids.flatMap((one) => rows.get(one) ?? []);
  const { update, repair } = record.spec;
  return { ...landing, again: loops.length > 0 ? { loops, update, repair: repair !== null } : null };
}

async function namesOfSources(db: Db): Promise<Map<string, string>> {
  return new Map((await allSources(db)).map((source) => [source, nameOf(source)]));
}

async function rowsOf(
  connection: Connection,
  sources: string[],
  names: Map<string, string>,
): Promise<Map<string, LandableLoop>> {
  const db = await connection.ledger();
  const all = await candidatesAmong(db, targetsOf(connection), await resultsOf(db, { sources }));
  const [latest, repairs] = [await latestLandingOf(db, idsOf(all)), await waitingRepairsOf(db)];
  const byId = new Map(all.map((one) => [one.id, one]));

  const rowOf = (one: Candidate): LandableLoop => {
    const { id, title, status, source, target, along, hold } = one;
    const taken = [one, ...along.flatMap((other) => byId.get(other) ?? [])];
    return {
      id,
      title,
      status,
      source,
      target,
      along,
      overridden: taken.flatMap((part) => [
        ...(part.status === 'overridden' ? [part.id] : []),
        ...part.overriddenRepairs,
      ]),
      discarded: idsOf(taken.filter((part) => part.presence === 'reverted' || part.hold === 'deleted')),
      hasOverriddenRepair: one.overriddenRepairs.length > 0,
      hold,
      repository: names.get(source) ?? source,
      updatedAt: one.updatedAt.toISOString(),
      hasLanded: one.presence === 'landed',
      landing: latest.get(id) ?? null,
      waitingRepair: repairs.get(id) ?? null,
    };
  };
  return new Map(all.map((one) => [one.id, rowOf(one)]));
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
