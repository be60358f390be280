import type { AgentSpec } from '../types/options.js';
import type { Agent } from './agent.js';
import { claudeCodeAgent } from './claude-code/agent.js';
import { claudeAgent } from './claude/agent.js';
import { codexAgent } from './codex/agent.js';
import { commandAgent } from './command.js';

/** Credentials and the provider's address come from `env` alone. What is missing is reported by the first step. */
export function createAgent(spec: AgentSpec, env: NodeJS.ProcessEnv): Agent {
  switch (spec.kind) {
    case 'claude':
      return claudeAgent(spec.model, env);
    case 'claude-code':
      return claudeCodeAgent(spec.model, env);
    case 'codex':
      return codexAgent(spec.model, env);
    case 'command':
      return commandAgent(spec.shell);
  }
}
