import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, ServiceError } from '../lib/common/errors.js';
import { viewLanding } from '../lib/ledger/landing-view.js';
import { findLanding, type LandingRecord } from '../lib/ledger/parents.js';
import { stopLanding } from '../lib/merging/stop.js';
import type { Landing } from '../lib/views/landing.js';
import type { Connection } from './connection.js';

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
  return viewLanding(await connection.ledger(), await landingOf(connection, id));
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
  const ledger = await connection.ledger();
  for (;;) {
    const landing = await landingOf(connection, id);
    if (!landing.open) return viewLanding(ledger, landing);
    if (landing.progress.step?.kind === 'finishing')
      throw new ServiceError(
        `It is too late to cancel ${id}: git is making its branch. Use \`countersign wait ${id}\`.`,
      );
    await ledger.transaction((db) => stopLanding(db, landing, 'cancelled', 'It was cancelled, and made no branch.'));
  }
}
