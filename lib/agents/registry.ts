// The registry of agents that are named as `KIND[:MODEL]`. It is data only, so the command line can read it without
// loading any agent. `lib/agents/index.ts` maps each kind to its module.

/** Another maker's command-line agent, which the user has installed. */
export interface Program {
  title: string;
  command: string;
  /** The version that the tests run. */
  version: string;
}

export interface AgentEntry {
  /** Null for an agent that runs inside the worker. */
  program: Program | null;
  /** How the names of its provider's variables begin. A writer's commands never get these. */
  prefixes: string[];
  /** The variables that it reads, besides the proxy's. Null where that is unknown: it then needs all that it gets. */
  variables: RegExp | null;
  /** A loop starts only if one of these is set. Messages name the first. Empty where it can use a stored login. */
  credentials: string[];
  /** Files in the user's home. A `command:` agent may run this program, so it can read the first and write the second. */
  settingsFiles: string[];
  loginFiles: string[];
}

export const AGENTS = {
  claude: {
    program: null,
    prefixes: ['ANTHROPIC_'],
    variables: /^ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL|CUSTOM_HEADERS)$/,
    credentials: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
    settingsFiles: [],
    loginFiles: [],
  },
  'claude-code': {
    program: { title: 'Claude Code', command: 'claude', version: '2.1.358' },
    prefixes: ['ANTHROPIC_', 'CLAUDE_'],
    variables: null,
    credentials: [],
    settingsFiles: ['.claude.json'],
    loginFiles: ['.claude/.credentials.json'],
  },
  codex: {
    program: { title: 'Codex', command: 'codex', version: '0.177' },
    prefixes: ['OPENAI_', 'CODEX_'],
    variables: null,
    credentials: [],
    settingsFiles: ['.codex/config.toml'],
    loginFiles: ['.codex/auth.json'],
  },
} satisfies Record<string, AgentEntry>;

export type AgentKind = keyof typeof AGENTS;

export const AGENT_KINDS = Object.keys(AGENTS) as AgentKind[];

/** How an agent is written, for help and error messages. */
export const AGENT_SYNTAX = `${AGENT_KINDS.map((kind) => `${kind}[:MODEL]`).join(', ')} or command:SHELL`;

/** The variable to set so that this agent can log in. Null where `env` has one, or the agent needs none. */
export function missingCredential(kind: AgentKind | 'command', env: Record<string, string | undefined>): string | null {
  const names: string[] = kind === 'command' ? [] : AGENTS[kind].credentials;
  return names.some((name) => env[name]) ? null : (names[0] ?? null);
}

/** What one call of a model, or one run of an agent's program, has used. */
export interface Call {
  model: string;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** Null where the price is not known. */
  costUsd: number | null;
}
