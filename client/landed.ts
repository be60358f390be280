import { idsOf } from '../lib/ledger/ledger.js';
import { allSources, resultsOf } from '../lib/ledger/results.js';
import { type Standing, Targets } from '../lib/shipping/merging/landed.js';
import type { LoopSummary } from '../lib/views/loop.js';
import { findRepository, nameOf, type Repository } from '../lib/workspace/git/repository.js';
import type { Connection } from './connection.js';

// What git adds to the ledger's view of loops.

/** Reading a loop must not hang on a remote that is down. */
const PATIENCE_MS = 5000;
/** The dashboard reads every second, which no forge should be asked. */
const REUSE_MS = 15_000;

const targets = new WeakMap<Connection, Targets>();

export function targetsOf(connection: Connection): Targets {
  const limits = { patienceMs: PATIENCE_MS, reuseMs: connection.isAtTerminal ? 0 : REUSE_MS };
  const known = targets.get(connection) ?? new Targets(connection.disk, limits);
  targets.set(connection, known);
  return known;
}

interface Look {
  /** Null once it has begun, and takes no more. */
  ids: string[] | null;
  standings: Promise<Map<string, Standing>>;
}

const looks = new WeakMap<Connection, Look>();

/** A script may wait for thousands of loops at once. Those that ask during one look at git share the next. */
function standingsOf(connection: Connection, ids: string[]): Promise<Map<string, Standing>> {
  const last = looks.get(connection);
  if (last?.ids) {
    for (const id of ids) last.ids.push(id);
    return last.standings;
  }
  const look = async (): Promise<Map<string, Standing>> => {
    await last?.standings.catch(() => null);
    const asked = next.ids ?? [];
    next.ids = null;
    const db = await connection.ledger();
    return targetsOf(connection).ofLoops(db, await resultsOf(db, { ids: asked }));
  };
  const next: Look = { ids, standings: look() };
  looks.set(connection, next);
  return next.standings;
}

/** Fills in `landed`, which the ledger leaves null. */
export async function withLanded<T extends LoopSummary>(connection: Connection, loops: T[]): Promise<T[]> {
  const ids = idsOf(loops.filter(({ commit }) => commit !== null));
  if (ids.length === 0) return loops;
  const standings = await standingsOf(connection, ids);
  return loops.map((loop) => {
    const standing = standings.get(loop.id);
    const overriddenRepair = standing?.overriddenRepair;
    return { ...loop, landed: hasLanded(standing), ...(overriddenRepair && { overriddenRepair }) };
  });
}

export function hasLanded(standing: Standing | undefined): boolean | null {
  return standing?.presence ? standing.presence === 'landed' : null;
}

/** The repository that has this folder or URL, and the names under which loops know it: one for each of its worktrees. */
export async function sourcesOf(
  connection: Connection,
  repo: string,
): Promise<{ repository: Repository; sources: string[] }> {
  const { location, host } = await findRepository(repo, connection.cwd);
  const name = nameOf(location);
  const sources = (await allSources(await connection.ledger())).filter((source) => nameOf(source) === name);
  return { repository: { location, host }, sources };
}
