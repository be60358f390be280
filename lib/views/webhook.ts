import { describeStatus } from '../../workflows/loop/status.js';
import type { Action, LoopSummary } from './loop.js';

/** Slack shows `text` and ignores the rest. `detail` stays out: it may quote a policy or a command's output. */
export function webhookBody(
  eventId: string,
  { detail: _detail, prProblem, step: _step, waitingFor: _waitingFor, landed: _landed, ...loop }: LoopSummary,
  actions: Action[],
): Record<string, unknown> {
  const closed = loop.status === 'escalated' && !loop.open ? ' It has closed, and can no longer be shipped.' : '';
  const stuck = prProblem === null ? '' : ` Its pull request needs a person: see \`countersign status ${loop.id}\`.`;
  const text = `Countersign loop ${loop.id} is ${describeStatus(loop)}.${closed}${stuck}\n${loop.title}${loop.branch ? `\nBranch: ${loop.branch}` : ''}`;
  return { eventId, text: escaped(text), mrkdwn: false, loop: { ...loop, actions } };
}

/** A firing that fails makes no loop. */
export function failedFiringBody(eventId: string, name: string, problem: string): Record<string, unknown> {
  const text = `The Countersign schedule ${name} could not start its loop.\n${problem}`;
  return { eventId, text: escaped(text), mrkdwn: false, schedule: { name, problem } };
}

/** As Slack asks, so that a task cannot mention a channel or forge a link. */
function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
