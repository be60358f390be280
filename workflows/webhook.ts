import { proxyActivities } from '@temporalio/workflow';
import type { ControlActivities } from '../activities/index.js';

const { callWebhook } = proxyActivities<ControlActivities>({
  summary: 'Call the webhook',
  startToCloseTimeout: '1m',
  heartbeatTimeout: '10s',
  // With waits that double up to an hour, this is about a day.
  retry: { initialInterval: '1s', maximumInterval: '1h', maximumAttempts: 35 },
});

/** One call of a webhook. It is a workflow of its own, so that a dead address holds up no loop. */
export function sendWebhook(): Promise<void> {
  return callWebhook();
}
