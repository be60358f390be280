import type { Connection } from '../../client/connection.js';
import type { Actor } from '../../client/identity.js';
import { readLoop, recordOf, summariesOf } from '../../client/loops.js';
import { InputError } from '../../lib/common/errors.js';
import { eventsOf } from '../../lib/ledger/events.js';
import type { Db } from '../../lib/ledger/ledger.js';
import { listLoops, type LoopFilter } from '../../lib/ledger/list-loops.js';
import { stepsAround } from '../../lib/ledger/relatives.js';
import { rubricAt } from '../../lib/ledger/rubric-versions.js';
import { spendByDay } from '../../lib/ledger/spend.js';
import { whyUnable } from '../../lib/rubric/acts/owners.js';
import { obstaclesKey } from '../../lib/views/rounds.js';
import { meaningsOfActs } from './acts.js';
import type { Inbox, LoopDetail, PlanStep, Spend } from './views.js';

// The dashboard's queries about loops.

const PAGE_SIZE = 50;

/** `page` counts from 0. */
export async function pageOfLoops(db: Db, filter: LoopFilter, page = 0): Promise<Pick<Inbox, 'loops' | 'hasMore'>> {
  // One more than is shown tells whether a next page exists.
  const loops = await listLoops(db, { ...filter, limit: PAGE_SIZE + 1, offset: page * PAGE_SIZE });
  return { loops: loops.slice(0, PAGE_SIZE), hasMore: loops.length > PAGE_SIZE };
}

export async function loopDetail(connection: Connection, id: string, actor: Actor): Promise<LoopDetail> {
  const ledger = await connection.ledger();
  const loop = await readLoop(connection, id);
  const { pruned, standing, spec } = await recordOf(connection, id);
  const { owners } = await rubricAt(ledger, standing.version);
  const events = await eventsOf(ledger, id, 0);
  return {
    loop,
    pruned,
    failedAttempts: events.filter((event) => event.kind === 'attempt-failed'),
    obstacleKeys: Object.fromEntries(loop.rounds.map((round) => [round.n, obstaclesKey(round)])),
    actMeanings: await meaningsOfActs(ledger, id),
    isGate: spec.contract.delivery.kind === 'landing',
    unable: {
      ship: whyUnable(owners, { ...actor, kind: 'ship' }),
      retry: whyUnable(owners, { ...actor, kind: 'retry' }),
    },
    plan: await planAround(connection, id),
  };
}

async function planAround(connection: Connection, loopId: string): Promise<PlanStep[]> {
  const steps = await stepsAround(await connection.ledger(), loopId);
  if (steps.length === 0) return [];
  const loops = await summariesOf(
    connection,
    steps.map(({ latest }) => latest),
  );
  const byId = new Map(loops.map((loop) => [loop.id, loop]));
  return steps.flatMap(({ id, after, latest }) => {
    const loop = byId.get(latest);
    return loop ? { id, after, loop } : [];
  });
}

const MAX_DAYS = 366;

/** Of the last so many days, today included. */
export async function spendOver(connection: Connection, dayCount: number): Promise<Spend> {
  if (dayCount < 1 || dayCount > MAX_DAYS) throw new InputError(`A period is from 1 to ${MAX_DAYS} days.`);
  const now = new Date();
  const firstDay = now.getDate() - dayCount + 1;
  const starts = Array.from({ length: dayCount }, (_, i) => new Date(now.getFullYear(), now.getMonth(), firstDay + i));
  return { days: starts.map(localDate), rows: await spendByDay(await connection.ledger(), starts) };
}

function localDate(day: Date): string {
  return [day.getFullYear(), day.getMonth() + 1, day.getDate()].map((n) => String(n).padStart(2, '0')).join('-');
}
