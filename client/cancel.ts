import { InputError, ServiceError } from '../lib/common/errors.js';
import { deliveryUnderWay } from '../lib/ledger/deliveries.js';
import type { Db } from '../lib/ledger/ledger.js';
import { findLoop, lockLoop } from '../lib/ledger/loops.js';
import { continuationOf } from '../lib/ledger/relatives.js';
import { noteCanceller, requestCancel } from '../lib/ledger/status.js';
import type { Loop } from '../lib/views/loop.js';
import type { ActOptions } from './api.js';
import type { Connection } from './connection.js';
import { whoAmI } from './identity.js';
import { readLoop, recordOf } from './loops.js';
import { ANSWER_MS } from './sender.js';

/** A delivery that does not hang is over by then. */
const DELIVERY_MS = 5000;

/** Resolves once the loop has closed. One whose delivery had begun ends as delivered. */
export async function cancel(connection: Connection, id: string, { as }: Pick<ActOptions, 'as'>): Promise<Loop> {
  const name = await whoAmI(connection.cwd, as);
  await (await connection.ledger()).transaction((db) => recordCancel(db, id, name));
  if (!(await recordOf(connection, id)).open) return readLoop(connection, id);
  const { ledger, watcher } = await connection.open();
  const deadlineMs = Date.now() + ((await deliveryUnderWay(ledger, id)) ? DELIVERY_MS : ANSWER_MS);
  while (Date.now() < deadlineMs) {
    const changed = watcher.next(({ loopId }) => loopId === id);
    if (!(await recordOf(connection, id)).open) return readLoop(connection, id);
    await changed;
  }
  const ending = await deliveryUnderWay(ledger, id);
  if (ending) {
    throw new ServiceError(
      `It is too late to cancel ${id}: git is delivering its branch, and has not finished. ` +
        `If git succeeds, the loop ends as ${ending}, and you can delete the branch. If git fails, the loop is cancelled.`,
    );
  }
  throw new ServiceError(
    `No worker has answered, or Temporal is away. The loop ${id} is cancelled as soon as it can be.`,
  );
}

async function recordCancel(db: Db, id: string, name: string): Promise<void> {
  await lockLoop(db, id);
  const next = await continuationOf(db, id);
  if (next)
    throw new InputError(`The loop ${id} goes on as ${next}. To stop that, use \`countersign cancel ${next}\`.`);
  await noteCanceller(db, id, name);
  if ((await findLoop(db, id))?.open) await requestCancel(db, id);
}
