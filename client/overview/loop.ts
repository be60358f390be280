import { whyUnable } from '../../lib/acts/owners.js';
import { eventsOf } from '../../lib/ledger/events.js';
import { stepsAround } from '../../lib/ledger/relatives.js';
import { rubricAt } from '../../lib/ledger/rubric-versions.js';
import { obstaclesKey } from '../../lib/views/obstacles.js';
import type { Connection } from '../connection.js';
import type { Actor } from '../identity.js';
import { readLoop, recordOf, summariesOf } from '../loops.js';
import type { LoopDetail, PlanStep } from './views.js';

export async function loopDetail(connection: Connection, id: string, actor: Actor): Promise<LoopDetail> {
  const ledger = await connection.ledger();
  const loop = await readLoop(connection, id);
  const { pruned, standing, spec } = await recordOf(connection, id);
  const { owners } = await rubricAt(ledger, standing.version);
  const events = await eventsOf(ledger, id, 0);
  return {
    loop,
    pruned,
    roundToShip: loop.roundToShip,
    failedAttempts: events.filter((event) => event.kind === 'attempt-failed'),
    obstacleKeys: Object.fromEntries(loop.rounds.map((round) => [round.n, obstaclesKey(round)])),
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
  if (steps.length < 2) return [];
  const loops = await summariesOf(
    connection,
    steps.map(({ latest }) => latest),
  );
  return steps.flatMap(({ id, after, latest }) =>
    loops.filter((loop) => loop.id === latest).map((loop) => ({ id, after, loop })),
  );
}
