import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ProgramAccess } from '../../commands/confinement.js';
import { bypassingProxy } from '../../commands/proxy.js';
import { AGENTS } from '../../types/agents.js';
import type { AgentCommand, Session } from '../agent.js';
import { type Bridge, BRIDGE_NAME, toolTimeoutMs } from '../bridge/bridge.js';
import { shellFor } from '../program.js';
import { asBlocks, type Prompt } from '../prompts/prompt.js';
import { loginOf } from './login.js';

/** Without these, a CLAUDE.md, a hook or an MCP server in the draft would be loaded or run. */
const ISOLATION = [
  ['--restricted', '--strict-mcp-config', '--disable-slash-commands', '--no-session-persistence'],
  ['--setting-sources', ''],
  ['--permission-prompts', 'none'],
].flat();
/** Partial messages are the only record of each call's usage if the run is killed. */
const STREAMS = [
  ['-p', '--verbose', '--include-partial-messages'],
  ['--input-format', 'stream-json'],
  ['--output-format', 'stream-json'],
].flat();

/** These override the user's own settings. */
const FIXED_VARIABLES = {
  CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  // A repository's settings can name programs for git to run, so git must find no repository.
  GIT_DIR: '/dev/null',
  // A command that went on beside the file tools could swap a path for a link while one of them is using it.
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: '0',
};
/**
 * Claude Code's own retries keep its conversation alive through an overload. Six take about half a minute, and then the
 * loop takes over.
 */
const DEFAULT_RETRIES = '6';

/** One run of Claude Code. */
export interface Job {
  prompt: Prompt;
  flags: string[];
  workspace: ProgramAccess['workspace'];
  /** Set for a writer, and for a reviewer that may run commands. */
  bridge?: Bridge;
}

/**
 * Builds the command. Settings go into files in `dir`, because they hold secrets and any user can read a command line.
 */
export async function launchOf(job: Job, env: NodeJS.ProcessEnv, session: Session, dir: string): Promise<AgentCommand> {
  const { prompt, flags, workspace, bridge } = job;
  const { settings, readable, writable, ...login } = await loginOf(env);
  const fixed = { ...FIXED_VARIABLES, ...(bridge && bridgeVariables({ ...env, ...settings.env }, session)) };
  const variables = { CLAUDE_CODE_MAX_RETRIES: DEFAULT_RETRIES, ...login.variables, ...fixed };
  const fileOf = async (name: string, content: object): Promise<string> => {
    await writeFile(join(dir, name), JSON.stringify(content), { mode: 0o600 });
    return join(dir, name);
  };
  const args = [
    STREAMS,
    ISOLATION,
    ['--settings', await fileOf('settings.json', { ...settings, env: { ...settings.env, ...fixed } })],
    // Safe mode would turn our server off too.
    bridge ? ['--mcp-config', await fileOf('mcp.json', mcpConfig(bridge))] : ['--safe-mode'],
    bridge ? ['--allowed-tools', `mcp__${BRIDGE_NAME}`] : [],
    session.effort === null ? [] : ['--effort', session.effort],
    flags,
  ];
  // `client_composed` keeps an "@CLAUDE.md" in a diff from being inlined.
  const message = { role: 'user', content: asBlocks(prompt) };
  return {
    shell: shellFor(AGENTS['claude-code'], args.flat(), variables),
    input: `${JSON.stringify({ type: 'user', client_composed: true, parent_tool_use_id: null, message })}\n`,
    env: variables,
    programAccess: { dir, workspace, readable, writable },
  };
}

function mcpConfig({ url, token }: Bridge): object {
  const server = { type: 'http', url, headers: { Authorization: `Bearer ${token}` }, alwaysLoad: true };
  return { mcpServers: { [BRIDGE_NAME]: server } };
}

function bridgeVariables(env: NodeJS.ProcessEnv, session: Session): Record<string, string> {
  const timeoutMs = String(toolTimeoutMs(session));
  return { ...bypassingProxy(env), MCP_TOOL_TIMEOUT: timeoutMs, CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: timeoutMs };
}
