import type { ReviewRequest } from '../agents/agent.js';
import type { Workspace } from '../disk/workspace.js';
import { combine, isHarsher } from '../verdicts/panel.js';
import { isUnproven } from '../verdicts/proof.js';
import type { Answer, ItemVerdict } from '../verdicts/verdict.js';

/** One reviewer of a panel, or the only one. */
export interface Panelist {
  /** The agent, as it was named. */
  name: string;
  ask(request: ReviewRequest, workspace: Workspace): Promise<Answer>;
  /** Runs `work`, or returns the result that an earlier attempt stored under that name. */
  once(role: ReviewRequest['role'], name: string, work: () => Promise<Answer>): Promise<Answer>;
}

export interface PanelReview {
  request: ReviewRequest;
  /** Gets a reviewer's answer, in a workspace of its own. */
  ask(panelist: Panelist, request: ReviewRequest): Promise<Answer>;
  /** Null where proofs cannot be run. */
  prove: ((answer: Answer) => Promise<Answer>) | null;
  /** Called with each answer that did arrive, if another reviewer failed. Reviewers are numbered from 1. */
  onUnfinished(reviewerNumber: number, answer: Answer): Promise<void>;
}

/** Asks all reviewers in parallel. If one fails, the others still finish, so that their answers are stored. */
export async function askPanel(panel: Panelist[], review: PanelReview): Promise<Answer> {
  const answers = panel.map(async (panelist) => ({
    ...(await askAndProve(panelist, review)),
    reviewer: panelist.name,
  }));
  const outcomes = await Promise.allSettled(answers);
  if (outcomes.some(({ status }) => status === 'rejected')) {
    for (const [i, outcome] of outcomes.entries())
      if (outcome.status === 'fulfilled') await review.onUnfinished(i + 1, outcome.value);
  }
  return combine(await Promise.all(answers));
}

async function askAndProve(panelist: Panelist, review: PanelReview): Promise<Answer> {
  const { request, prove } = review;
  const { role } = request;
  const first = await panelist.once(role, 'answer', () => review.ask(panelist, request));
  if (!prove || first.items.every(({ proof }) => proof === undefined)) return first;

  const tried = await panelist.once(role, 'proofs', () => prove(first));
  const unproven = tried.items.filter(isUnproven);
  if (unproven.length === 0) return tried;

  const second = await panelist.once(role, 'second answer', () => review.ask(panelist, { ...request, unproven }));
  return panelist.once(role, 'second proofs', () => prove(reconsidered(tried, second)));
}

/** A second answer may withdraw only the findings whose proofs failed. Every other verdict can only get harsher. */
function reconsidered(first: Answer, second: Answer): Answer {
  const items = first.items.map((before): ItemVerdict => {
    const now = second.items.find(({ id }) => id === before.id) ?? before;
    if (!isUnproven(before)) return isHarsher(now, before) ? now : before;
    return now.status === 'FAIL' ? now : { ...now, withdrawn: before.reason };
  });
  return { ...first, items };
}
