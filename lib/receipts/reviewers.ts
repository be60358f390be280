import { sha256 } from '../sha256.js';
import { type AgentSpec, agentText, parseAgents } from '../types/options.js';
import type { Rubric } from '../types/rubric.js';
import type { LoopReceipt } from '../views/receipt.js';

/** Whether every reviewer that a rubric pins has judged a loop, with the very model that it names. */
export function wasJudgedByPinned(receipt: LoopReceipt, rubric: Rubric): boolean {
  const pinned = parseAgents(rubric.reviewer);
  if (pinned.length === 0 || (rubric.items.length === 0 && rubric.policy === null)) return true;

  const wasNamed = (agent: AgentSpec): boolean =>
    receipt.rubric === rubric.version || receipt.reviewers?.includes(sha256(agentText(agent))) === true;
  const answered = receipt.judges.flatMap((judgement) => ('models' in judgement ? [judgement.models] : []));
  // Names need not match exactly: a model reports a longer name than its alias, and a shorter one than a cloud's id for
  // it.
  const hasAnswered = (model: string): boolean =>
    answered.every((models) => models.some((one) => one.includes(model) || model.includes(one)));
  const hasJudged = (agent: AgentSpec): boolean =>
    wasNamed(agent) && (agent.kind === 'command' || agent.model === null || hasAnswered(agent.model));
  return answered.length > 0 && pinned.every(hasJudged);
}
