import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import { AGENTS } from '../../types/agents.js';
import { digest } from '../digest.js';
import { homeOf, readSettings, variablesOf } from '../program.js';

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
export interface Login {
  variables: Record<string, string>;
  config: Config;
  /** Login files to link into Codex's home. It may write a refreshed token to them. Some may not exist. */
  files: string[];
  readable: string[];
}

export async function loginOf(env: NodeJS.ProcessEnv): Promise<Login> {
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
  return digest('codex', provider?.base_url ?? config.openai_base_url ?? '', secret || home);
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
