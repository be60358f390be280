import { existsSync, readFileSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { parse, stringify } from 'smol-toml';
import * as z from 'zod';
import { hashOf } from '../../common/hash.js';
import { bypassingProxy } from '../../workspace/commands/proxy.js';
import type { AgentCommand, Session } from '../agent.js';
import type { JsonSchema } from '../answers.js';
import { type Bridge, BRIDGE_NAME, toolTimeoutMs } from '../bridge/bridge.js';
import { homeOf, readSettings, shellFor, variablesOf } from '../program.js';
import { paragraphs, type Prompt, wellFormed } from '../prompts/prompt.js';
import { AGENTS } from '../registry.js';
import { OUTPUT_CHARS } from '../tools/tool.js';

// Builds the command that starts Codex with the user's login and none of its own tools.

/** Turns off Codex's own tools for files, commands and the network, and its plugins, skills and project documents. */
const ISOLATION = {
  approval_policy: 'never',
  sandbox_mode: 'read-only',
  // It would tell the model that nothing can be written, which is untrue of our tools.
  include_permissions_instructions: false,
  web_search: 'disabled',
  project_doc_max_bytes: 0,
  project_root_markers: [],
  check_for_update_on_startup: false,
  agents: { enabled: false },
  skills: { include_instructions: false, bundled: { enabled: false } },
  tools: { experimental_request_user_input: { enabled: false } },
  features: {
    shell_tool: false,
    shell_snapshot: false,
    view_image: false,
    image_generation: false,
    browser_use: false,
    computer_use: false,
    apps: false,
    plugins: false,
    hooks: false,
    memories: false,
    goals: false,
    sleep_tool: false,
    daemon_auto_start: false,
    unbounded_connection_retries: false,
  },
};

const FIXED_VARIABLES = {
  // Disables Codex's execution environment. No setting turns off apply_patch, which could otherwise read its login.
  CODEX_EXEC_SERVER_URL: 'none',
  // Codex prints the end of a usage limit in local time, which `resetOf` reads as UTC.
  TZ: 'UTC',
};

const OUR_TOOLS = `You have no shell of your own here, and apply_patch does not work. You reach the workspace only through the ${BRIDGE_NAME} tools, with paths relative to its root.`;

/** One run of Codex. */
export interface Job {
  prompt: Prompt;
  model: string | null;
  maxTurns: number;
  /** Set for a judge or a planner. */
  schema?: JsonSchema;
  /** Left out, it has no tools. */
  bridge?: Bridge;
}

/** Where Codex keeps its state during one run. */
export function homeIn(dir: string): string {
  return join(dir, 'codex');
}

/** Prepares the command, with a home of its own in `dir` that has the user's login and our settings. */
export async function launchOf(job: Job, env: NodeJS.ProcessEnv, session: Session, dir: string): Promise<AgentCommand> {
  const login = await loginOf(env);
  const home = homeIn(dir);
  await mkdir(home);
  // Links, so that a refreshed token is saved where the user's own Codex finds it.
  for (const file of login.files) if (existsSync(file)) await symlink(file, join(home, basename(file)));
  const config = { ...login.config, ...configOf(job, session) };
  await writeFile(join(home, 'config.toml'), stringify(config), { mode: 0o600 });

  const variables = { ...login.variables, ...FIXED_VARIABLES, ...bypassingProxy(env), CODEX_HOME: home };
  const args = ['exec', '--json', '--skip-git-repo-check', ...(await attachments(job, dir))];
  return {
    shell: shellFor(AGENTS.codex, args, variables),
    input: textOf(job.prompt),
    env: variables,
    programAccess: { dir, workspace: 'none', readable: login.readable, writable: login.files },
  };
}

function configOf({ prompt, model, bridge }: Job, session: Session): object {
  return {
    ...ISOLATION,
    ...(model !== null && { model }),
    ...(session.effort !== null && { model_reasoning_effort: session.effort }),
    developer_instructions: paragraphs(prompt.system, bridge !== undefined && OUR_TOOLS),
    // Our tools bound their own results, and say what they cut.
    tool_output_token_limit: OUTPUT_CHARS,
    ...(bridge && { mcp_servers: { [BRIDGE_NAME]: serverOf(bridge, session) } }),
  };
}

function serverOf({ url, token }: Bridge, session: Session): object {
  return {
    url,
    http_headers: { Authorization: `Bearer ${token}` },
    required: true,
    default_tools_approval_mode: 'approve',
    startup_timeout_sec: 60,
    tool_timeout_sec: Math.floor(toolTimeoutMs(session) / 1000),
    // The model is shown the tools at once, and need not search for them.
    omit_tools_from: ['deferred', 'code_mode'],
  };
}

/** Writes the schema and the images to files, and gives the flags that name them. */
async function attachments({ prompt, schema }: Job, dir: string): Promise<string[]> {
  const flags: string[] = [];
  const attach = async (flag: string, name: string, content: string | Uint8Array): Promise<void> => {
    await writeFile(join(dir, name), content);
    flags.push(`${flag}=${join(dir, name)}`);
  };
  if (schema) await attach('--output-schema', 'schema.json', JSON.stringify(schema));
  const images = prompt.parts.filter((part) => typeof part !== 'string');
  for (const [i, { image }] of images.entries()) {
    await attach('--image', `image-${i + 1}.${basename(image.mediaType)}`, image.content);
  }
  return flags;
}

/** Codex puts the images before the text, and numbers them. */
function textOf({ parts }: Prompt): string {
  let images = 0;
  return wellFormed(paragraphs(...parts.map((part) => (typeof part === 'string' ? part : `[Image #${++images}]`))));
}

export const CODEX = AGENTS.codex.program;

/** Other CODEX_ variables are withheld, because some would let Codex run commands itself. */
const VARIABLES = /^(OPENAI_\w+|CODEX_(API_KEY|ACCESS_TOKEN|CA_CERTIFICATE))$/;
/** The files of its home that hold a login. */
const LOGIN_FILES = ['auth.json', '.env'];

const PROVIDER = z.looseObject({ env_key: z.string().optional() });
/** What is kept of the user's config.toml: which model, and how to reach it. MCP servers, hooks and the rest are not. */
const CONFIG = z
  .object({
    model: z.string(),
    model_provider: z.string(),
    model_providers: z.record(z.string(), PROVIDER),
    model_reasoning_effort: z.string(),
    model_context_window: z.number(),
    service_tier: z.string(),
    openai_base_url: z.string(),
    chatgpt_base_url: z.string(),
    forced_login_method: z.unknown(),
    forced_chatgpt_workspace_id: z.unknown(),
    analytics: z.unknown(),
  })
  .partial();

type Config = z.infer<typeof CONFIG>;

/** All that Codex needs to log in as it does for the user. */
interface Login {
  variables: Record<string, string>;
  config: Config;
  /** Login files to link into Codex's home. It may write a refreshed token to them. Some may not exist. */
  files: string[];
  readable: string[];
}

async function loginOf(env: NodeJS.ProcessEnv): Promise<Login> {
  const home = codexHomeOf(env);
  const config = await readSettings(CODEX, join(home, 'config.toml'), parse, CONFIG);
  const provider = providerOf(config);
  const keyName = provider?.env_key ?? '';
  const key = /^\w+$/.test(keyName) ? env[keyName] : undefined;
  // A command that gives a token, or a cloud's profile, may read anything of the user's.
  const needsHome = provider?.auth !== undefined || provider?.aws !== undefined;
  return {
    variables: { ...variablesOf(env, VARIABLES), ...(key !== undefined && { [keyName]: key }) },
    config,
    files: LOGIN_FILES.map((name) => join(home, name)),
    readable: [...(needsHome ? [homeOf(env)] : []), ...(env.CODEX_CA_CERTIFICATE ? [env.CODEX_CA_CERTIFICATE] : [])],
  };
}

export function accountOf(env: NodeJS.ProcessEnv): string {
  const home = codexHomeOf(env);
  const config = configIn(home);
  const provider = providerOf(config);
  const secret = provider?.env_key ? env[provider.env_key] : env.CODEX_API_KEY || env.CODEX_ACCESS_TOKEN;
  return hashOf('codex', provider?.base_url ?? config.openai_base_url ?? '', secret || home);
}

function codexHomeOf(env: NodeJS.ProcessEnv): string {
  return resolve(homeOf(env), env.CODEX_HOME || '.codex');
}

function providerOf({ model_provider, model_providers }: Config): z.infer<typeof PROVIDER> | undefined {
  return model_providers?.[model_provider ?? ''];
}

/** A file that cannot be read is reported by the first step. */
function configIn(home: string): Config {
  try {
    return CONFIG.parse(parse(readFileSync(join(home, 'config.toml'), 'utf8')));
  } catch {
    return {};
  }
}
