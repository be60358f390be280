import { InputError } from '../lib/common/errors.js';
import { eventsOf } from '../lib/ledger/events.js';
import { countLoops, listLoops } from '../lib/ledger/loops.js';
import { proposalsOf } from '../lib/ledger/proposals.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { allRubrics, rubricById } from '../lib/ledger/rubrics.js';
import { STATUSES } from '../lib/loop/status.js';
import type { Connection } from './connection.js';
import { readLoop, recordOf, summariesOf } from './loops.js';
import { rubricStatus } from './rubrics.js';
import type { Inbox, LoopDetail, RubricDetail, RubricSummary } from './views.js';

const PAGE_SIZE = 50;

/** `page` counts from 0. */
export async function inboxOf(
  connection: Connection,
  { filter = 'all', search, page = 0 }: { filter?: string; search?: string; page?: number },
): Promise<Inbox> {
  const status = STATUSES.find((one) => one === filter);
  const needsPerson = filter === 'needs-person';
  if (!status && !needsPerson && filter !== 'all') throw new InputError(`There is no filter "${filter}".`);
  const ledger = await connection.ledger();
  const [loops, groups, rubrics] = await Promise.all([
    // One more than is shown tells whether a next page exists, without counting what a search finds.
    listLoops(ledger, {
      status,
      needsPerson,
      search,
      inboxOrder: true,
      limit: PAGE_SIZE + 1,
      offset: page * PAGE_SIZE,
    }),
    countLoops(ledger),
    rubricsOf(connection),
  ]);
  const counts: Inbox['counts'] = {};
  for (const group of groups) {
    for (const key of ['all', group.status, ...(group.needsPerson ? (['needs-person'] as const) : [])] as const)
      counts[key] = (counts[key] ?? 0) + group.count;
  }
  const edits = rubrics.filter(({ isEdited }) => isEdited);
  return { loops: loops.slice(0, PAGE_SIZE), hasMore: loops.length > PAGE_SIZE, counts, edits };
}

export async function loopDetail(connection: Connection, id: string): Promise<LoopDetail> {
  const loop = await readLoop(connection, id);
  const events = await eventsOf(await connection.ledger(), id, 0);
  return {
    loop,
    pruned: (await recordOf(connection, id)).pruned,
    roundToShip: loop.roundToShip,
    failedAttempts: events.filter((event) => event.kind === 'attempt-failed'),
  };
}

/** Those with an undecided edit come first. */
export async function rubricsOf(connection: Connection): Promise<RubricSummary[]> {
  const label = ({ name, paths }: RubricSummary): string => name ?? paths[0] ?? '';
  return (await allRubrics(await connection.ledger()))
    .map(({ pendingId, ...rubric }) => ({ ...rubric, isEdited: pendingId !== null }))
    .toSorted((a, b) => Number(b.isEdited) - Number(a.isEdited) || label(a).localeCompare(label(b)));
}

export async function rubricDetail(connection: Connection, id: string): Promise<RubricDetail> {
  const status = await rubricStatus(connection, { id });
  const { owners, threshold, checks, items, policy } = await rubricAt(await connection.ledger(), status.version);
  const summaries = await summariesOf(connection, status.loops.slice(0, PAGE_SIZE));
  return { ...status, approved: { owners, threshold, checks, items, policy }, summaries };
}

/** The file as one version had it, or why it could not be read. */
export async function rubricSource(connection: Connection, id: string, version: string): Promise<string> {
  const ledger = await connection.ledger();
  const proposals = (await rubricById(ledger, id)) ? await proposalsOf(ledger, id) : [];
  const proposal = proposals.find((one) => one.version === version);
  if (!proposal) throw new InputError('This rubric has no such version.');
  return proposal.problem ?? (await rubricAt(ledger, version)).source;
}
