import { Anthropic, type ClientOptions } from '@anthropic-ai/sdk';
import { outbound } from '../../commands/proxy.js';
import { parseDuration } from '../../common/duration.js';
import { StepError } from '../../common/errors.js';
import { MAX_TIMER_MS } from '../timers.js';

const DEFAULT_SILENCE = '5m';

export interface Login {
  baseURL: string;
  apiKey: string | null;
  authToken: string | null;
}

export function loginFrom(env: NodeJS.ProcessEnv): Login {
  const apiKey = env.ANTHROPIC_API_KEY?.trim() || null;
  const authToken = apiKey ? null : env.ANTHROPIC_AUTH_TOKEN?.trim() || null;
  return { baseURL: env.ANTHROPIC_BASE_URL?.trim() || 'https://api.anthropic.com', apiKey, authToken };
}

export async function createClient(env: NodeJS.ProcessEnv): Promise<Anthropic> {
  const login = loginFrom(env);
  const secret = login.apiKey ?? login.authToken;
  // With no credential, the SDK would go looking for the process's own.
  if (!secret) throw misconfigured('There is no API key. Set ANTHROPIC_API_KEY, then retry.');
  if (/[^ -~]/.test(secret)) throw misconfigured('ANTHROPIC_API_KEY holds a character that no key has.');
  if (!/^https?:\/\//i.test(login.baseURL) || !URL.canParse(login.baseURL)) {
    throw misconfigured('ANTHROPIC_BASE_URL is not an http or https URL.');
  }
  const silenceMs = parseDuration(env.COUNTERSIGN_MODEL_SILENCE || DEFAULT_SILENCE);
  if (silenceMs === null || silenceMs > MAX_TIMER_MS) {
    throw misconfigured('COUNTERSIGN_MODEL_SILENCE must be a duration such as 5m.');
  }
  // The SDK adds the process's own headers, which may hold a credential, unless each is overridden.
  const inherited = headersOf(process.env).map(([name]) => [name, undefined] as const);
  const { fetch, dispatcher } = await outbound(env);
  return new Anthropic({
    ...login,
    webhookKey: null,
    defaultHeaders: Object.fromEntries<string | undefined>([...inherited, ...headersOf(env)]),
    // The SDK would sleep through a limit in the worker's slot. The loop waits durably instead.
    maxRetries: 0,
    timeout: silenceMs,
    streamIdleTimeout: silenceMs,
    logLevel: 'off',
    ...({ fetch, fetchOptions: { dispatcher } } as ClientOptions),
  });
}

function headersOf(env: NodeJS.ProcessEnv): [name: string, value: string][] {
  const lines = [...(env.ANTHROPIC_CUSTOM_HEADERS ?? '').matchAll(/^([^:\n]+):(.*)$/gm)];
  return lines.map(([, name = '', value = '']) => [name.trim(), value.trim()]);
}

function misconfigured(message: string): StepError {
  return new StepError({ kind: 'person' }, message);
}
