import { formatDuration, parseDuration } from '../lib/common/duration.js';
import {
  type AgentSpec,
  agentText,
  DEFAULT_ROUNDS,
  type LoopSpec,
  parseAgent,
  parseAgents,
  type StartOptions,
} from '../lib/types/options.js';
import type { Rubric } from '../lib/types/rubric.js';

// From options to the part of a spec that they settle, and back.

type Settled = Omit<
  LoopSpec,
  | 'task'
  | 'contract'
  | 'source'
  | 'rubricFile'
  | 'rubricLocation'
  | 'rubricLabel'
  | 'author'
  | 'scripts'
  | 'calledByTest'
>;

export function specOf(options: Partial<StartOptions>): Settled {
  const { check, setup, review } = options;
  const unprotect = [options.unprotect ?? []].flat();
  const panel = parseAgents(options.reviewer);
  return {
    unprotect,
    allowFailing: options.allowFailing ?? false,
    builtinOptions: { check, setup, review },
    maxRounds: options.maxRounds ?? DEFAULT_ROUNDS,
    shipIt: unprotect.length > 0 ? 'required' : (options.shipIt ?? 'allowed'),
    writer: agentOf(options.writer),
    reviewer: panel[0] ?? agentOf(undefined),
    panel: panel.length > 1 ? panel : undefined,
    writerEffort: options.writerEffort,
    reviewerEffort: options.reviewerEffort,
    budgetUsd: options.budget ?? 10,
    stepTimeoutMs: parseDuration(options.stepTimeout ?? '30m') ?? 0,
    ifFailing: options.ifFailing ?? false,
    waitForMs: parseDuration(options.waitFor ?? '7d') ?? 0,
    sandbox: options.sandbox ?? 'auto',
    notify: options.notify ?? null,
    branch: options.branch,
    pr: options.pr || undefined,
  };
}

/** How a loop ran, for another that is to run the same way. It leaves out where it ran, and under which rubric. */
export function optionsOf(spec: LoopSpec, rubric: Rubric): Partial<StartOptions> {
  return {
    ...(spec.unprotect.length > 0 && { unprotect: spec.unprotect }),
    ...(spec.allowFailing && { allowFailing: true }),
    ...(spec.pr && { pr: true }),
    maxRounds: writerRoundsOf(spec),
    shipIt: spec.shipIt,
    budget: spec.budgetUsd,
    sandbox: spec.sandbox,
    stepTimeout: formatDuration(spec.stepTimeoutMs),
    writer: agentText(spec.writer),
    ...(rubric.reviewer === null && { reviewer: spec.panel?.map(agentText) ?? agentText(spec.reviewer) }),
    ...(spec.writerEffort && { writerEffort: spec.writerEffort }),
    ...(spec.reviewerEffort && { reviewerEffort: spec.reviewerEffort }),
  };
}

function writerRoundsOf({ contract, maxRounds }: LoopSpec): number {
  const rounds = contract.given ? maxRounds - 1 : maxRounds;
  return rounds > 0 ? rounds : DEFAULT_ROUNDS;
}

export function agentOf(text: string | undefined): AgentSpec {
  return parseAgent(text ?? 'claude') ?? { kind: 'claude', model: null };
}
