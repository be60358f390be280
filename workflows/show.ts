import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { plural, short } from '../lib/common/text.js';
import { decide, type Step } from '../lib/loop/decide.js';
import { STATUS_ATTRIBUTE } from '../lib/loop/names.js';
import { defaultRound, isBase } from '../lib/loop/rounds.js';
import type { LoopState } from '../lib/loop/state.js';
import { passes, type Summary } from '../lib/loop/summary.js';
import type { Reason, Status } from '../lib/views/loop.js';
import { describeStatus } from '../lib/views/wording.js';

const STATUS_KEY = defineSearchAttributeKey(STATUS_ATTRIBUTE, 'KEYWORD');

/** The answer to the `status` query. */
export interface WorkflowStatus {
  id: string;
  status: Status;
  reason: Reason | null;
  maxRounds: number;
  rubric: LoopState['rubric'];
  rounds: { n: number; draft: string | null; score: number | null; blocking: number | null; passed: boolean }[];
}

export function statusOf(id: string, state: LoopState): WorkflowStatus {
  const rounds = state.rounds.map(({ summary }, n) => ({
    n,
    draft: summary?.draft ?? null,
    score: summary?.score ?? null,
    blocking: summary?.blocking ?? null,
    passed: summary !== null && passes(summary) && !isBase(state, summary),
  }));
  return {
    id,
    ...standingOf(state),
    maxRounds: state.settings.maxRounds,
    rubric: state.rubric,
    rounds: rounds.slice(1),
  };
}

function standingOf(state: LoopState): Pick<WorkflowStatus, 'status' | 'reason'> {
  const next = decide(state);
  if (next.kind === 'end')
    return { status: next.outcome.status, reason: 'reason' in next.outcome ? next.outcome.reason : null };
  if (next.kind !== 'wait') return { status: 'running', reason: null };
  if (next.reason === 'escalated') return { status: 'escalated', reason: state.escalation?.reason ?? null };
  return { status: 'waiting', reason: next.reason };
}

/** Keeps the Temporal UI telling the story: the status to search by, and the rounds so far. */
export function show(state: LoopState): void {
  const standing = standingOf(state);
  const shown = workflowInfo().typedSearchAttributes.get(STATUS_KEY);
  // A namespace without the attribute would refuse the update, and so stall the loop.
  if (shown !== undefined && shown !== standing.status)
    upsertSearchAttributes([{ key: STATUS_KEY, value: standing.status }]);

  const next = decide(state);
  const isStep = next.kind !== 'end' && next.kind !== 'wait' && next.kind !== 'escalate';
  const rounds = state.rounds.map(
    ({ summary }, n) => `- ${n === 0 ? 'Base' : `Round ${n}`}: ${describeDraft(summary, n)}`,
  );
  const draft = state.rounds[defaultRound(state) ?? -1]?.summary?.draft;
  const canShip = draft && !state.outcome && state.settings.shipIt !== 'off';
  const hint = canShip ? [`To ship, send the signal \`shipIt\` with \`{"by": "YOU", "draft": "${draft}"}\``] : [];
  setCurrentDetails(
    [`**${isStep ? describeStep(state, next) : describeStatus(standing)}**`, rounds.join('\n'), ...hint].join('\n\n'),
  );
}

function describeDraft(summary: Summary | null, n: number): string {
  if (!summary) return 'not judged yet';
  const gate = `gate ${summary.gatePassed ? 'passed' : 'failed'}${summary.score === null ? '' : ` (score ${summary.score})`}`;
  if (n === 0) return gate;
  const open = summary.next
    ? `${summary.next} to come`
    : passes(summary)
      ? 'every judge passed it'
      : `${summary.blocked} blocked`;
  return `draft \`${short(summary.draft)}\`, ${gate}, ${summary.blocking > 0 ? plural(summary.blocking, 'blocking finding') : open}`;
}

const JUDGING = {
  gate: 'run the checks',
  evidence: 'capture evidence',
  review: 'review',
  policy: 'judge against the policy',
};

export function describeStep(state: LoopState, step: Step): string {
  if (step.kind === 'split') return 'Propose smaller tasks';
  if (step.kind === 'deliver') return `Deliver round ${step.round} as ${step.status}`;
  const subject = step.round === 0 ? 'Base' : `Round ${step.round} of ${state.settings.maxRounds}`;
  if (step.kind === 'judge') return `${subject}: ${JUDGING[step.judge]}`;
  const before = step.round > 1 ? state.rounds.at(-1) : undefined;
  const blocking = plural(before?.summary?.blocking ?? 0, 'finding');
  return `${subject}: write${before ? `, to answer ${before.revised ? "an owner's note" : blocking}` : ''}`;
}
