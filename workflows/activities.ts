import { type ActivityOptions, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { AgentActivities, CheckActivities, ControlActivities } from '../activities/index.js';
import { HEARTBEAT_MS, MISSED_HEARTBEATS, taskQueues } from './loop/names.js';
import type { Settings } from './loop/state.js';

const HOUR_MS = 3_600_000;

/** Bookkeeping and merging outlast any outage of the ledger. Where a bug fails it instead, workers/watchdog.ts says so. */
export function control(summary: string): ControlActivities {
  return proxyActivities<ControlActivities>({
    summary,
    heartbeatTimeout: MISSED_HEARTBEATS * HEARTBEAT_MS,
    startToCloseTimeout: HOUR_MS,
    retry: { maximumInterval: '10s' },
  });
}

/** Each step counts its own failures and crashes, and sets its own delays; `maximumAttempts` is only a backstop. */
function step(
  summary: string,
  queue: keyof ReturnType<typeof taskQueues>,
  timeoutMs: number,
  heartbeatMs = HEARTBEAT_MS,
): ActivityOptions {
  return {
    summary,
    // A killed worker's step is retried a second after this, unless its successor says so sooner.
    heartbeatTimeout: MISSED_HEARTBEATS * heartbeatMs,
    startToCloseTimeout: timeoutMs,
    taskQueue: taskQueues(workflowInfo().taskQueue)[queue],
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: { initialInterval: '1s', backoffCoefficient: 1, maximumAttempts: 200 },
  };
}

/** An agent keeps to the step timeout by itself. The hour is for building its workspace. */
export function agents(
  summary: string,
  { stepTimeoutMs, heartbeatMs }: Settings,
  own: ActivityOptions = {},
): AgentActivities {
  return proxyActivities<AgentActivities>({ ...step(summary, 'agents', stepTimeoutMs + HOUR_MS, heartbeatMs), ...own });
}

/** Every command has a timeout of its own. */
export function checks(summary: string, { heartbeatMs }: Settings, own: ActivityOptions = {}): CheckActivities {
  return proxyActivities<CheckActivities>({ ...step(summary, 'checks', 48 * HOUR_MS, heartbeatMs), ...own });
}

export function delivery(summary: string): ControlActivities {
  return proxyActivities<ControlActivities>(step(summary, 'control', 2 * HOUR_MS));
}
