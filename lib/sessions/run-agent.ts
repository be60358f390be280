import type { Agent, Session } from '../agents/agent.js';
import { createAgent } from '../agents/index.js';
import { runConfined } from '../commands/confine.js';
import type { Workspace } from '../disk/workspace.js';
import type { Harness } from '../gate/testbed.js';
import type { Conversation } from '../ledger/journal.js';
import { DEFAULT_REVIEWER_EFFORT, type Effort, type LoopSpec } from '../types/options.js';
import { sharingLimits } from './budget.js';
import { journalOf } from './journal.js';
import type { AgentStep, Assignment } from './step.js';

/** Has an agent work for a loop's step, within its budget and with a journal to resume from. */
export function runAgent<T>(
  step: AgentStep,
  assignment: Assignment,
  work: (agent: Agent, session: Session) => Promise<T>,
): Promise<T> {
  const { loop, round, signal, services } = step;
  const { spec, harness, workspace } = assignment;
  const agent = createAgent(spec, services.env);
  const session = sessionIn(harness, workspace, {
    loopId: loop.id,
    round,
    signal,
    timeoutMs: loop.spec.stepTimeoutMs,
    effort: effortOf(loop.spec, assignment.conversation.role),
    journal: journalOf(step, assignment, agent.account),
  });
  return sharingLimits(services.ledger, loop.id, agent.account, () => work(agent, session));
}

export function sessionIn(
  harness: Harness,
  workspace: Workspace,
  terms: Omit<Session, 'root' | 'run' | 'withScratch'>,
): Session {
  const { timeoutMs } = terms;
  return {
    ...terms,
    root: workspace.root,
    run: (command) =>
      runConfined(workspace, harness.confinement, { ...command, purpose: 'agent', network: true, timeoutMs }),
    withScratch: (use) => harness.disk.withScratch(use),
  };
}

function effortOf({ writerEffort, reviewerEffort }: LoopSpec, role: Conversation['role']): Effort | null {
  if (role === 'writer') return writerEffort ?? null;
  return reviewerEffort ?? DEFAULT_REVIEWER_EFFORT;
}
