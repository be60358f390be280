import { Context } from '@temporalio/activity';

/** A cancellation reaches an activity only in the answer to a heartbeat. */
const INTERVAL_MS = 2000;

/** Beats on a timer and not on output: a healthy agent can be silent for minutes. */
export async function withHeartbeat<T>(work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), INTERVAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}
