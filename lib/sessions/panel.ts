import type { Agent, Session } from '../agents/agent.js';
import { redactor } from '../commands/secrets.js';
import { StepError } from '../common/errors.js';
import type { Panelist } from '../judges/hearing.js';
import type { Conversation } from '../ledger/journal.js';
import { type AgentSpec, agentText } from '../types/options.js';
import type { Answer } from '../verdicts/verdict.js';
import { withFaults } from './faults.js';
import { type Memory, once } from './memory.js';
import type { Assignment } from './step.js';

/** Where a panel works: in a loop's step, or outside any loop. */
export interface PanelContext {
  memory: Memory;
  env: NodeJS.ProcessEnv;
  /** What the conversations of all its reviewers are about. */
  about: Pick<Conversation, 'subject' | 'version' | 'retry'>;
  run(
    assignment: Omit<Assignment, 'harness'>,
    work: (agent: Agent, session: Session) => Promise<Answer>,
  ): Promise<Answer>;
}

/** Each reviewer has conversations of its own, and so never learns what another has said. */
export function panelOf(reviewers: AgentSpec[], context: PanelContext): Panelist[] {
  const { memory, env } = context;
  return reviewers.map((spec, i) => {
    const reviewerNumber = reviewers.length > 1 ? i + 1 : undefined;
    const own = { ...context.about, panelist: reviewerNumber };
    return {
      name: redactor(env)(agentText(spec)),
      once: (role, name, work) => once(memory, { ...own, role, part: name }, work),
      ask(request, workspace) {
        const conversation = { ...own, role: request.role, part: request.unproven ? 'second turns' : 'turns' };
        const assignment = { spec, conversation, workspace };
        return withFaults(memory, env, conversation, (faults) =>
          context.run(assignment, (agent, session) => agent.review({ ...request, faults }, session)),
        ).catch((error: unknown) => {
          if (!reviewerNumber || !(error instanceof StepError)) throw error;
          const name = spec.kind === 'command' ? spec.kind : agentText(spec);
          throw new StepError(error.recovery, `Reviewer ${reviewerNumber} (${name}): ${error.message}`, error.detail);
        });
      },
    };
  });
}
