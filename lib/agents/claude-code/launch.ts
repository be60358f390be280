import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { isAbsolute, join, resolve } from 'node:path';
import * as z from 'zod';
import { hashOf } from '../../common/hash.js';
import { expandHome } from '../../common/paths.js';
import type { ProgramAccess } from '../../workspace/commands/confine.js';
import { bypassingProxy } from '../../workspace/commands/proxy.js';
import type { AgentCommand, Session } from '../agent.js';
import { type Bridge, BRIDGE_NAME, toolTimeoutMs } from '../bridge/bridge.js';
import { homeOf, readSettings, shellFor, variablesOf } from '../program.js';
import { asBlocks, type Prompt } from '../prompts/prompt.js';
import { AGENTS } from '../registry.js';

// Builds the command that starts Claude Code with the user's login and none of their hooks or plugins.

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

export const CLAUDE_CODE = AGENTS['claude-code'].program;

const VARIABLES = /^(ANTHROPIC|CLAUDE|DISABLE|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|CLOUD_ML|VERTEX)_\w+$/;
/** Variables that name a file or folder from which a login is read. */
const PATH_VARIABLE = /(_FILE|_CREDENTIALS|_CERTS?|_CLIENT_KEY|_CA_BUNDLE)$/;
const CLOUD_VARIABLE = /^CLAUDE_CODE_USE_(BEDROCK|MANTLE|VERTEX|FOUNDRY|ANTHROPIC_\w+)$/;
/** Writable, since the clouds' libraries keep their refreshed tokens there. */
const CLOUD_FOLDERS = ['.aws', '.config/gcloud', '.azure'];
/** The settings that are commands which give or renew a login. */
const HELPERS = ['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'] as const;

/** What is kept of the user's settings. Hooks, permissions, plugins and the rest are left behind. */
const SETTINGS = z.object({
  env: z.record(z.string(), z.coerce.string()).default({}),
  model: z.string().optional(),
  modelOverrides: z.record(z.string(), z.string()).optional(),
  apiKeyHelper: z.string().optional(),
  awsAuthRefresh: z.string().optional(),
  awsCredentialExport: z.string().optional(),
  gcpAuthRefresh: z.string().optional(),
});

/** All that Claude Code needs to log in as it does for the user. */
interface Login {
  variables: Record<string, string>;
  settings: z.infer<typeof SETTINGS>;
  readable: string[];
  writable: string[];
}

async function loginOf(env: NodeJS.ProcessEnv): Promise<Login> {
  const home = homeOf(env);
  const configDir = configDirOf(env);
  const settings = await readSettings(CLAUDE_CODE, join(configDir, 'settings.json'), JSON.parse, SETTINGS);
  const variables = variablesOf(env, VARIABLES);
  const all = Object.entries({ ...variables, ...settings.env });
  const named = all.flatMap(([name, value]) => (PATH_VARIABLE.test(name) && isAbsolute(value) ? [value] : []));
  const usesCloud = all.some(([name, value]) => CLOUD_VARIABLE.test(name) && value !== '');
  const cloudFolders = usesCloud ? CLOUD_FOLDERS.map((folder) => join(home, folder)) : [];
  const helpers = HELPERS.flatMap((name) => settings[name] ?? []);
  // A helper may read anything of the user's.
  const forHelpers = helpers.length > 0 ? [home, configDir, ...helpers.flatMap(absolutePathsIn)] : [];
  return {
    variables,
    settings: withHelpersAtHome(settings),
    // On macOS its login is in the keychain.
    readable: [stateFileOf(env), join(home, 'Library/Keychains'), ...named, ...forHelpers],
    writable: [join(configDir, '.credentials.json'), ...cloudFolders],
  };
}

/**
 * Makes the login helpers run in the home folder. In the workspace, `python -m` or `npx` would find the draft's code
 * first.
 */
function withHelpersAtHome(settings: Login['settings']): Login['settings'] {
  const moved = { ...settings };
  for (const name of HELPERS) if (settings[name]) moved[name] = `cd || exit; ${settings[name]}`;
  return moved;
}

function absolutePathsIn(command: string): string[] {
  return command.split(/[\s'"=<]+/).filter((word) => /^\/[^/]+\/[^/]/.test(word) && !/^\/(dev|proc|sys)\//.test(word));
}

function configDirOf(env: NodeJS.ProcessEnv): string {
  const home = homeOf(env);
  return resolve(home, expandHome(env.CLAUDE_CONFIG_DIR || '.claude', home));
}

function stateFileOf(env: NodeJS.ProcessEnv): string {
  return join(env.CLAUDE_CONFIG_DIR ? configDirOf(env) : homeOf(env), '.claude.json');
}

export function accountOf(worker: NodeJS.ProcessEnv): string {
  const settings = SETTINGS.safeParse(jsonIn(join(configDirOf(worker), 'settings.json'))).data;
  const env = { ...worker, ...settings?.env };
  const clouds = Object.keys(env).filter((name) => CLOUD_VARIABLE.test(name) && env[name]);
  const secret = env.ANTHROPIC_AUTH_TOKEN || env.ANTHROPIC_API_KEY || env.CLAUDE_CODE_OAUTH_TOKEN;
  const login = secret || settings?.apiKeyHelper || storedLogin(worker);
  return hashOf('claude-code', env.ANTHROPIC_BASE_URL ?? '', login, ...clouds);
}

/** The signed-in account's id, which is no credential, or else the folder that holds the login. */
function storedLogin(env: NodeJS.ProcessEnv): string {
  const state = jsonIn(stateFileOf(env)) as { oauthAccount?: { accountUuid?: string } } | null;
  return state?.oauthAccount?.accountUuid ?? (env.CLAUDE_CONFIG_DIR || homeOf(env));
}

function jsonIn(file: string): unknown {
  try {
    return JSON.parse(readFileSync(file, 'utf8'));
  } catch {
    return null;
  }
}
