import { stripVTControlCharacters } from 'node:util';
import type { ReviewRequest } from '../agents/agent.js';
import { LIMITS } from '../common/limits.js';
import { clip, shellQuote } from '../common/text.js';
import { type Rubric, visibleChecks } from '../rubric/rubric.js';
import type { Workspace } from '../workspace/disk/workspace.js';
import { type Changes, NO_CHANGES } from '../workspace/draft.js';
import type { CommandResult } from '../workspace/sandbox/command.js';
import type { Harness, Log } from './gate/harness.js';
import { prepareAgain } from './gate/prepare.js';
import { describeRun, runShell, throwIfKilled, type Tree, withTree } from './gate/run.js';
import { combine, isHarsher } from './verdicts/panel.js';
import { type Answer, CANNOT_RUN, isUnproven, type ItemVerdict, TIMED_OUT } from './verdicts/verdict.js';

// Asks each reviewer of a panel, and runs the proofs of their findings.

/** One reviewer of a panel, or the only one. */
export interface Panelist {
  /** The agent, as it was named. */
  name: string;
  ask(request: ReviewRequest, workspace: Workspace): Promise<Answer>;
  /** Runs `work`, or returns the result that an earlier attempt stored under that name. */
  once(role: ReviewRequest['role'], name: string, work: () => Promise<Answer>): Promise<Answer>;
}

interface PanelReview {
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

/** Runs each proof of an answer on the draft and on the base. That changes no status. */
export async function runProofs(answer: Answer, copies: ScratchCopies, rubric: Rubric, log: Log): Promise<Answer> {
  const timeoutMs = timeoutOf(rubric);

  async function runOn(side: Side, id: string, proof: string): Promise<CommandResult> {
    const shell = `set -- ${shellQuote(proof)}; bash --norc -nc "$1" || exit ${CANNOT_RUN}; bash --norc -o pipefail -c "$1"`;
    const result = await copies.run(side, shell, timeoutMs);
    throwIfKilled(result);
    await log(`proof of item ${id} on the ${side}`, `$ ${proof.trimEnd()}\n${describeRun(result, timeoutMs)}`);
    return result;
  }

  const items: ItemVerdict[] = [];
  for (const item of answer.items) {
    if (item.proof === undefined || item.proven) {
      items.push(item);
      continue;
    }
    const draft = await runOn('draft', item.id, item.proof);
    const base = await runOn('base', item.id, item.proof);
    const proven = { draft: draft.exitCode ?? TIMED_OUT, base: base.exitCode ?? TIMED_OUT };
    const output = draft.timedOut ? describeRun(draft, timeoutMs) : stripVTControlCharacters(draft.output).trim();
    items.push({ ...item, proven, proofOutput: clip(output, LIMITS.feedbackChars) });
  }
  return { ...answer, items };
}

/** A proof gets as long as the slowest visible check, since it may run the same tests. */
function timeoutOf(rubric: Rubric): number {
  const ofChecks = visibleChecks(rubric).map(({ timeoutMs }) => timeoutMs);
  return ofChecks.length > 0 ? Math.min(LIMITS.proofMs, Math.max(...ofChecks)) : LIMITS.proofMs;
}

type Side = 'draft' | 'base';

/**
 * Runs a reviewer's commands, each on a copy of the draft or the base that is then thrown away. They get no network,
 * no variable of the worker's and none of the rubric's files, so what they print may go to a writer.
 */
export class ScratchCopies {
  private readonly trees: Partial<Record<Side, Promise<Tree>>> = {};

  constructor(
    private readonly harness: Harness,
    private readonly changes: Changes,
    private readonly log: Log,
  ) {}

  async run(side: Side, shell: string, timeoutMs: number): Promise<CommandResult> {
    const { harness, changes, log } = this;
    this.trees[side] ??= prepareAgain(harness, side === 'draft' ? changes : NO_CHANGES, log);
    const tree = await this.trees[side];
    return harness.inSlot(() =>
      withTree(harness, tree, (workspace) => runShell(harness, workspace, { shell, timeoutMs, network: false })),
    );
  }
}
