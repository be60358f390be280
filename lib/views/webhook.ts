import { clip, some } from '../common/text.js';
import { asksQuestion, type Loop, type LoopSummary } from './loop.js';
import { describeLoop } from './wording.js';

const QUESTION_CHARS = 1500;

/** Slack shows `text` and ignores the rest. `detail` stays out: it may quote a policy or a command's output. */
export function webhookBody(
  eventId: string,
  { detail: _detail, prProblem, step: _step, waitingFor: _waitingFor, landed: _landed, ...summary }: LoopSummary,
  loop: Loop,
): Record<string, unknown> {
  const { id, actions, request } = loop;
  const closed = loop.status === 'escalated' && !loop.open ? ' It has closed, and can no longer be shipped.' : '';
  const stuck = prProblem === null ? '' : ` Its pull request needs a person: see \`countersign status ${id}\`.`;
  const lines = [
    `Countersign loop ${id}: ${describeLoop(loop)}.${closed}${stuck}`,
    loop.title,
    ...(loop.branch ? [`Branch: ${loop.branch}`] : []),
    ...whatIsAsked(loop),
    ...howToAnswer(loop),
  ];
  return { eventId, text: escaped(lines.join('\n')), mrkdwn: false, loop: { ...summary, actions, request } };
}

/** Only what a writer has said or may know, and what a report would print. */
function whatIsAsked(loop: Loop): string[] {
  if (!loop.open) return [];
  if (asksQuestion(loop)) return [`Question: ${clip(loop.request?.reason ?? '', QUESTION_CHARS)}`];
  const round = loop.rounds.find(({ n }) => n === loop.resultRound) ?? loop.rounds.at(-1);
  const isAboutDraft = loop.reason === 'ship' || loop.reason === 'permission';
  const lists: [string, string[] | false | undefined][] = [
    ['Guarded changes', loop.request?.paths ?? round?.guarded],
    ["The writer's reason", loop.request?.reason ? [clip(loop.request.reason, QUESTION_CHARS)] : []],
    ['Retired tests', isAboutDraft && round?.retired],
    ['The checks cannot tell', isAboutDraft && round?.doubts],
    [
      'The reviewer could not decide on item',
      loop.reason === 'evidence' && round?.items.filter(({ status }) => status === 'BLOCKED').map(({ id }) => id),
    ],
  ];
  return lists.flatMap(([label, entries]) => (entries && entries.length > 0 ? [`${label}: ${some(entries, 10)}`] : []));
}

function howToAnswer({ id, status, open, reason, actions }: Loop): string[] {
  if (!open && status !== 'escalated') return [];
  // Where permission is asked, `ship` would say the same as `allow`, or take an earlier draft.
  const answers = actions.filter(({ name }) => name !== 'cancel' && !(name === 'ship' && reason === 'permission'));
  const commands = answers.map(({ command }, i) => `${i === 0 ? 'To answer' : 'Or'}: ${command}`);
  return [`To read it: countersign status ${id}`, ...commands];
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
