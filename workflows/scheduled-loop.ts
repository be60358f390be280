import { proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { ControlActivities } from '../activities/index.js';
import { FIRING_ATTEMPTS } from './loop/names.js';

const { fireSchedule } = proxyActivities<ControlActivities>({
  summary: 'Start a loop, unless the last one is still at work',
  startToCloseTimeout: '30m',
  heartbeatTimeout: '10s',
  retry: { maximumAttempts: FIRING_ATTEMPTS },
});

/** One firing of a schedule. The loop is a workflow of its own, so an escalated one holds no later firing up. */
export function scheduledLoop({ name }: { name: string }): Promise<{ started: string } | { skippedFor: string }> {
  return fireSchedule({ name, atMs: workflowInfo().startTime.getTime() });
}
