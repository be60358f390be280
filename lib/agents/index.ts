import type { AgentKind } from '../types/agents.js';
import type { AgentSpec } from '../types/options.js';
import type { Agent } from './agent.js';
import { claudeCodeAgent } from './claude-code/agent.js';
import { claudeAgent } from './claude/agent.js';
import { codexAgent } from './codex/agent.js';
import { commandAgent } from './command.js';

/** The code behind each entry of the registry in `lib/types/agents.ts`. A null model is the agent's default. */
const FACTORIES: Record<AgentKind, (model: string | null, env: NodeJS.ProcessEnv) => Agent> = {
  claude: claudeAgent,
  'claude-code': claudeCodeAgent,
  codex: codexAgent,
};

/** Credentials and the provider's address come only from `env`. The first step reports any that are missing. */
export function createAgent(spec: AgentSpec, env: NodeJS.ProcessEnv): Agent {
  return spec.kind === 'command' ? commandAgent(spec.shell) : FACTORIES[spec.kind](spec.model, env);
}
