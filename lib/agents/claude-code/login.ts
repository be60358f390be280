import { readFileSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import * as z from 'zod';
import { expandHome } from '../../common/paths.js';
import { AGENTS } from '../../types/agents.js';
import { digest } from '../digest.js';
import { homeOf, readSettings, variablesOf } from '../program.js';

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
export interface Login {
  variables: Record<string, string>;
  settings: z.infer<typeof SETTINGS>;
  readable: string[];
  writable: string[];
}

export async function loginOf(env: NodeJS.ProcessEnv): Promise<Login> {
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
  return digest('claude-code', env.ANTHROPIC_BASE_URL ?? '', login, ...clouds);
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
