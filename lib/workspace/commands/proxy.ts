import type { Dispatcher, fetch } from 'undici';

const LOOPBACK = ['127.0.0.1', 'localhost', '::1'];

export const PROXY_VARIABLES = ['https_proxy', 'http_proxy', 'no_proxy'].flatMap((name) => [name, name.toUpperCase()]);

export interface Outbound {
  fetch: typeof fetch;
  dispatcher: Dispatcher;
}

/** The user's `no_proxy` with loopback added, since no proxy can reach what listens there. */
export function bypassingProxy(env: NodeJS.ProcessEnv): { no_proxy: string; NO_PROXY: string } {
  const own = (env.no_proxy || env.NO_PROXY || '').split(',').filter(Boolean);
  const hosts = own.includes('*') ? '*' : [...new Set([...own, ...LOOPBACK])].join(',');
  return { no_proxy: hosts, NO_PROXY: hosts };
}

const dispatchers = new Map<string, Dispatcher>();

/** Replaces Node's own fetch, which ignores a proxy and gives up after five minutes. The caller sets the timeout. */
export async function outbound(env: NodeJS.ProcessEnv): Promise<Outbound> {
  const undici = await import('undici');
  const options = {
    httpProxy: urlOf(env.http_proxy || env.HTTP_PROXY),
    httpsProxy: urlOf(env.https_proxy || env.HTTPS_PROXY),
    noProxy: bypassingProxy(env).no_proxy,
    headersTimeout: 0,
    bodyTimeout: 0,
  };
  // Shared, so that connections are reused.
  const key = JSON.stringify(options);
  const dispatcher = dispatchers.get(key) ?? new undici.EnvHttpProxyAgent(options);
  dispatchers.set(key, dispatcher);
  return { fetch: undici.fetch, dispatcher };
}

/** As for curl, the scheme may be left out. */
function urlOf(proxy = ''): string {
  return proxy === '' || proxy.includes('://') ? proxy : `http://${proxy}`;
}
