import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { decide } from './loop/decide.js';
import { STATUS_ATTRIBUTE } from './loop/names.js';
import { isBase, wasSentBack } from './loop/rounds.js';
import { type LoopState, passes } from './loop/state.js';
import { type Reason, type Status, statusOf } from './loop/status.js';
import { describeLoop } from './loop/story.js';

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

export function answerQuery(id: string, state: LoopState): WorkflowStatus {
  const { status, reason } = statusOf(decide(state));
  const rounds = state.rounds.map(({ summary }, n) => ({
    n,
    draft: summary?.draft ?? null,
    score: summary?.score ?? null,
    blocking: summary?.blocking ?? null,
    passed: summary !== null && passes(summary) && !isBase(state.rounds, summary) && !wasSentBack(state.rounds, n),
  }));
  return { id, status, reason, maxRounds: state.settings.maxRounds, rubric: state.rubric, rounds: rounds.slice(1) };
}

/** Keeps the Temporal UI telling the story: the status to search by, and the rounds so far. */
export function show(state: LoopState): void {
  const { status } = statusOf(decide(state));
  const shown = workflowInfo().typedSearchAttributes.get(STATUS_KEY);
  // A namespace without the attribute would refuse the update, and so stall the loop.
  if (shown !== undefined && shown !== status) upsertSearchAttributes([{ key: STATUS_KEY, value: status }]);
  setCurrentDetails(describeLoop(state));
}
