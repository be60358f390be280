import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../digest.js';

/** The variables of `env` that decide which program runs, and as whom. */
export function variablesOf(env: NodeJS.ProcessEnv): Record<string, string> {
  const wanted = /^(ANTHROPIC_\w+|CLAUDE_\w+|DISABLE_\w+|HOME|PATH)$/;
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value !== undefined && wanted.test(name) ? [[name, value]] : [])),
  );
}

export function accountOf(env: NodeJS.ProcessEnv): string {
  const secret = env.ANTHROPIC_AUTH_TOKEN || env.ANTHROPIC_API_KEY || env.CLAUDE_CODE_OAUTH_TOKEN;
  return digest('claude-code', env.ANTHROPIC_BASE_URL ?? '', secret || storedLogin(env));
}

/** The signed-in account's id, which is no credential, or else the folder that holds the login. */
function storedLogin(env: NodeJS.ProcessEnv): string {
  const folder = env.CLAUDE_CONFIG_DIR || env.HOME;
  if (!folder) return '';
  try {
    const state = JSON.parse(readFileSync(join(folder, '.claude.json'), 'utf8')) as {
      oauthAccount?: { accountUuid?: string };
    };
    return state.oauthAccount?.accountUuid ?? folder;
  } catch {
    return folder;
  }
}
