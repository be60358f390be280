import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../lib/common/errors.js';
import { eventsOf as storedEvents, warningsOf } from '../lib/ledger/events.js';
import { findLanding } from '../lib/ledger/landings.js';
import { type Db, idsOf } from '../lib/ledger/ledger.js';
import { idsAtRest, listLoops } from '../lib/ledger/list-loops.js';
import { findLoop, loopsOf, type LoopRecord } from '../lib/ledger/loops.js';
import { isBeingPosted } from '../lib/ledger/pull-requests.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { viewLoop } from '../lib/ledger/view.js';
import { whyUnable } from '../lib/rubric/acts/owners.js';
import type { Loop, LoopEvent, LoopSummary } from '../lib/views/loop.js';
import { gitConfig } from '../lib/workspace/git/repository.js';
import { isAtRest, STATUSES } from '../workflows/loop/status.js';
import type { ListOptions } from './api.js';
import type { Connection } from './connection.js';
import { sourcesOf, withLanded } from './landed.js';

async function unknown(db: Db, id: string): Promise<InputError> {
  if (await findLanding(db, id))
    return new InputError(
      `${id} is a landing, not a loop. Only status, wait, cancel, report and pr take a landing's id, and then no other id.`,
    );
  return new InputError(`There is no loop "${id}". \`countersign list\` shows those that there are.`);
}

export async function recordOf(connection: Connection, id: string): Promise<LoopRecord> {
  const record = await findLoop(await connection.ledger(), id);
  if (!record) throw await unknown(await connection.ledger(), id);
  return record;
}

export async function readLoop(connection: Connection, id: string): Promise<Loop> {
  const { ledger, stack } = await connection.open();
  const url = stack.ui.url && `${stack.ui.url}/namespaces/${stack.temporal.namespace}/workflows/${id}`;
  const loop = await ledger.snapshot((db) => viewLoop(db, id, url));
  if (!loop) throw await unknown(ledger, id);
  return (await withLanded(connection, [loop]))[0] ?? loop;
}

export async function summariesOf(connection: Connection, ids: string[]): Promise<LoopSummary[]> {
  return listLoops(await connection.ledger(), { ids });
}

/** As `list` gives them, in the order of `ids`. */
export async function rowsOf(connection: Connection, ids: string[]): Promise<LoopSummary[]> {
  const rows = new Map((await withLanded(connection, await summariesOf(connection, ids))).map((row) => [row.id, row]));
  return ids.flatMap((id) => rows.get(id) ?? []);
}

export async function list(
  connection: Connection,
  { status, needsMe, as, byPullRequest, folded, repo, limit, offset }: ListOptions,
): Promise<LoopSummary[]> {
  if (status !== undefined && !STATUSES.includes(status))
    throw new InputError(`A status is one of ${STATUSES.join(', ')}.`);
  const ledger = await connection.ledger();
  if (repo !== undefined && (typeof repo !== 'string' || repo === ''))
    throw new InputError('repo (--repo) must be the path or the URL of a repository.');
  const sources = repo === undefined ? undefined : (await sourcesOf(connection, repo)).sources;
  const filter = { status, sources, isByPullRequest: byPullRequest, isFolded: folded, limit, offset };
  if (!needsMe) return withLanded(connection, await listLoops(ledger, filter));

  const me = as ?? (await gitConfig(connection.cwd, 'user.email'));
  const waiting = await listLoops(ledger, { status, sources, needsPerson: true });
  const mayShip = new Set<string>();
  for (const { id, standing } of await loopsOf(ledger, idsOf(waiting))) {
    const { owners } = await rubricAt(ledger, standing.version);
    if (!me || whyUnable(owners, { by: me, kind: 'ship', canSign: true }) === null) mayShip.add(id);
  }
  const mine = waiting.filter(
    ({ id, reason, prProblem }) => mayShip.has(id) || reason === 'error' || reason === 'broken' || prProblem !== null,
  );
  return withLanded(connection, mine.slice(offset).slice(0, limit));
}

export async function waitFor(connection: Connection, id: string): Promise<Loop> {
  const { watcher } = await connection.open();
  for (;;) {
    // A whole loop is dear to read, and a script may wait for thousands.
    const loop = isAtRest(await recordOf(connection, id)) ? await readLoop(connection, id) : null;
    if (loop && isAtRest(loop)) return oncePosted(connection, loop);
    await watcher.atRest(id);
  }
}

const POSTING_POLL_MS = 100;

/** A CI job ends with its command, so that waits until the findings are on the pull request. */
export async function oncePosted(connection: Connection, loop: Loop): Promise<Loop> {
  if (loop.pr === null) return loop;
  const ledger = await connection.ledger();
  while (await isBeingPosted(ledger, loop.id)) await sleep(POSTING_POLL_MS);
  const { prProblem } = await recordOf(connection, loop.id);
  return { ...loop, prProblem, warnings: [...new Set([...loop.warnings, ...(await warningsOf(ledger, loop.id))])] };
}

export async function* eventsOf(connection: Connection, id: string, afterSeq = 0): AsyncGenerator<LoopEvent> {
  await recordOf(connection, id);
  const { ledger, watcher } = await connection.open();
  for (let seq = afterSeq; ;) {
    const changed = watcher.next(({ loopId }) => loopId === id);
    // Asked first, so that the events read next include the one that brought it to rest.
    const rested = (await idsAtRest(ledger, [id])).length > 0;
    for (const event of await storedEvents(ledger, id, seq)) {
      seq = event.seq;
      yield event;
    }
    if (rested) return;
    await changed;
  }
}
