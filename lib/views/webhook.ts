import { describeStatus } from '../loop/status.js';
import type { LoopSummary } from './loop.js';

/** Slack shows `text` and ignores the rest. `detail` stays out: it may quote a policy or a command's output. */
export function webhookBody(
  eventId: string,
  { detail: _detail, step: _step, waitingFor: _waitingFor, ...loop }: LoopSummary,
): Record<string, unknown> {
  const closed = loop.status === 'escalated' && !loop.open ? ' It has closed, and can no longer be shipped.' : '';
  const text = `Countersign loop ${loop.id} is ${describeStatus(loop)}.${closed}\n${loop.title}${loop.branch ? `\nBranch: ${loop.branch}` : ''}`;
  // Escaped as Slack asks, so that a task cannot mention a channel or forge a link.
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return { eventId, text: escaped, mrkdwn: false, loop };
}
