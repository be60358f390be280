import type { MiddlewareHandler } from 'hono';
import type { Connection } from '../client/connection.js';

const STOPPED =
  'Countersign is stopped. Run `countersign up` to start it. Open loops then go on, and so does this page.';
const POLL_MS = 500;

/** Answers for a local stack that is down. A query would wait for its ledger to come back, and then name a port. */
export function unlessStopped(connection: Connection): MiddlewareHandler {
  return async (c, next) => {
    const stopped = (): Response => c.json({ error: STOPPED }, 503);
    if (connection.isStopped()) return stopped();
    // An act that is under way may still be recorded, so it has to give its own answer.
    if (c.req.method !== 'GET') return next();
    let timer: NodeJS.Timeout | undefined;
    const stops = new Promise<Response>((resolve) => {
      timer = setInterval(() => connection.isStopped() && resolve(stopped()), POLL_MS);
    });
    return Promise.race([next(), stops]).finally(() => clearInterval(timer));
  };
}
