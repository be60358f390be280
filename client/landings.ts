import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, ServiceError } from '../lib/common/errors.js';
import { findLanding, type LandingRecord, lockLanding, resultOfLanding, stopLanding } from '../lib/ledger/landings.js';
import { post } from '../lib/ledger/outbox.js';
import { resultsOf } from '../lib/ledger/results.js';
import { viewLanding } from '../lib/ledger/view-landing.js';
import { isOpen, type Landing } from '../lib/views/landing.js';
import type { Connection } from './connection.js';
import { hasLanded, targetsOf } from './landed.js';

const POLL_MS = 200;

export async function isLanding(connection: Connection, id: string): Promise<boolean> {
  return (await findLanding(await connection.ledger(), id)) !== null;
}

async function landingOf(connection: Connection, id: string): Promise<LandingRecord> {
  const landing = await findLanding(await connection.ledger(), id);
  if (!landing) throw new InputError(`There is no landing "${id}".`);
  return landing;
}

export async function readLanding(connection: Connection, id: string): Promise<Landing> {
  return viewWithTarget(connection, await landingOf(connection, id));
}

/** Adds what git says of its target. */
export async function viewWithTarget(connection: Connection, record: LandingRecord): Promise<Landing> {
  const [db, targets] = [await connection.ledger(), targetsOf(connection)];
  const landing = await viewLanding(db, record);
  if (isOpen(landing)) return landing;
  const target = landing.commit ? await targets.ofLanding(resultOfLanding(record)) : null;
  const isThere = (id: string): boolean => target === 'landed' && landing.landed.includes(id);
  const others = await resultsOf(db, { ids: record.spec.entries.filter((id) => !isThere(id)) });
  const standings = await targets.ofLoops(
    db,
    others.map((one) => ({ ...one, target: landing.onto })),
  );
  const results = landing.results.map((one) => ({
    ...one,
    landed: isThere(one.id) || hasLanded(standings.get(one.id)),
  }));
  return { ...landing, target, results };
}

/** Resolves when it has ended or needs a person. `onChange` is told whenever it does something else. */
export async function waitForLanding(
  connection: Connection,
  id: string,
  onChange?: (now: Landing) => void,
): Promise<Landing> {
  for (let detail: string | null = null; ; await sleep(POLL_MS)) {
    const landing = await readLanding(connection, id);
    if (landing.status !== 'running') return landing;
    if (landing.detail !== null && landing.detail !== detail) onChange?.(landing);
    detail = landing.detail ?? detail;
  }
}

export async function cancelLanding(connection: Connection, id: string): Promise<Landing> {
  await landingOf(connection, id);
  await (
    await connection.ledger()
  ).transaction(async (db) => {
    const landing = await lockLanding(db, id);
    if (landing.status === 'finishing')
      throw new ServiceError(
        `It is too late to cancel ${id}: git is making its branch. Use \`countersign wait ${id}\`.`,
      );
    if (landing.status !== 'running') return;
    await stopLanding(db, landing, 'cancelled', 'It was cancelled, and made no branch.');
    await post(db, { kind: 'cancel', workflowId: id });
  });
  return readLanding(connection, id);
}
