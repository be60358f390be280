import type { AgentSpec } from '../spec/spec.js';
import type { Agent } from './agent.js';
import { claudeCodeAgent } from './claude-code/agent.js';
import { claudeAgent } from './claude/agent.js';
import { codexAgent } from './codex/agent.js';
import { commandAgent } from './command.js';
import type { AgentKind } from './registry.js';

/** The code behind each entry of the registry in `lib/agents/registry.ts`. A null model is the agent's default. */
const FACTORIES: Record<AgentKind, (model: string | null, env: NodeJS.ProcessEnv) => Agent> = {
  claude: claudeAgent,
  'claude-code': claudeCodeAgent,
  codex: codexAgent,
};

/** Credentials and the provider's address come only from `env`. The first step reports any that are missing. */
export function createAgent(spec: AgentSpec, env: NodeJS.ProcessEnv): Agent {
  return spec.kind === 'command' ? commandAgent(spec.shell) : FACTORIES[spec.kind](spec.model, env);
}

/** Who proposes a split: the writer or, where that is a command, a reviewer. Null where all are commands. */
export function plannerOf(writer: AgentSpec, reviewers: AgentSpec[]): AgentSpec | null {
  const claude = reviewers.find(({ kind }) => kind === 'claude');
  // A plain `claude` writer would plan with the default reviewer model, which this account may be unable to use. The
  // user's own reviewer is known to work.
  if (writer.kind === 'claude' && writer.model === null && claude) return claude;
  return [writer, ...reviewers].find(({ kind }) => kind !== 'command') ?? null;
}
