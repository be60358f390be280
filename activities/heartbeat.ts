import { Context } from '@temporalio/activity';
import { HEARTBEAT_MS, MISSED_HEARTBEATS } from '../lib/loop/names.js';

/**
 * Beats on a timer and not on output: a healthy agent can be silent for minutes. A cancellation reaches an activity
 * only in the answer to a heartbeat.
 */
export async function withHeartbeat<T>(work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const { heartbeatTimeoutMs } = context.info;
  const everyMs = heartbeatTimeoutMs ? heartbeatTimeoutMs / MISSED_HEARTBEATS : HEARTBEAT_MS;
  const timer = setInterval(() => context.heartbeat(), everyMs);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}
