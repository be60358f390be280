import type { Agent, Session } from '../agents/agent.js';
import { createAgent } from '../agents/index.js';
import { runConfined } from '../commands/confine.js';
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
  const { spec, testbed, workspace } = assignment;
  const agent = createAgent(spec, services.env);
  const timeoutMs = loop.spec.stepTimeoutMs;
  const session: Session = {
    loopId: loop.id,
    round,
    root: workspace.root,
    signal,
    timeoutMs,
    effort: effortOf(loop.spec, assignment.role),
    journal: journalOf(step, assignment, agent.account),
    run: (command) =>
      runConfined(workspace, testbed.confinement, { ...command, purpose: 'agent', network: true, timeoutMs }),
    withScratch: (use) => testbed.disk.withScratch(use),
  };
  return sharingLimits(services.ledger, loop.id, agent.account, () => work(agent, session));
}

function effortOf({ writerEffort, reviewerEffort }: LoopSpec, role: Assignment['role']): Effort | null {
  if (role === 'writer') return writerEffort ?? null;
  return reviewerEffort ?? DEFAULT_REVIEWER_EFFORT;
}
