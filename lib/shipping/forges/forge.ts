import { execa } from 'execa';
import { InputError } from '../../common/errors.js';
import { outbound } from '../../workspace/commands/proxy.js';
import { withoutPasswords } from '../../workspace/git/git.js';
import { isGitHub, type Repo } from '../github/api.js';
import { type Forge, FORGES } from './types.js';

// Tells a forge, and a repository on it, from a git address.

const PROBE_MS = 5000;

/** Where a repository is on the web, as far as its git address tells. */
interface Address {
  host: string;
  /** As in `owner/name`. */
  path: string;
  /** Null for an SSH address, which says nothing of the web server. */
  origin: string | null;
}

export function addressOf(url: string): Address | null {
  const full = url.includes('://') ? url : url.replace(/^([^/:]+):\/?/, 'ssh://$1/');
  if (!URL.canParse(full)) return null;
  const { protocol, host, hostname, origin, pathname } = new URL(full);
  const isWeb = protocol === 'http:' || protocol === 'https:';
  const path = pathname.replace(/^\/|(\.git)?\/?$/g, '');
  return hostname ? { host: isWeb ? host : hostname, path, origin: isWeb ? origin : null } : null;
}

/** Whether two addresses, in any of git's spellings, are of one repository. */
export function isSameRepository(a: string, b: string): boolean {
  const [one, other] = [a, b].map(addressOf);
  if (!one || !other) return a === b;
  return `${hostnameOf(one)}/${one.path}`.toLowerCase() === `${hostnameOf(other)}/${other.path}`.toLowerCase();
}

/** Without the port, which the web and SSH do not share. */
export function hostnameOf({ host }: Address): string {
  return host.replace(/:\d+$/, '');
}

/** `named` is the user's own word for it. */
export async function forgeOf(url: string, named: string | null, env: NodeJS.ProcessEnv): Promise<Forge> {
  const chosen = FORGES.find((forge) => forge === named);
  if (chosen) return chosen;
  if (named !== null) throw new InputError(`A forge is one of ${FORGES.join(', ')}, and not "${named}".`);
  const address = addressOf(url);
  const found = address && (await recognize(address, env));
  if (found) return found;
  throw new InputError(
    `It is not clear which forge serves ${withoutPasswords(url)}. Name it with --forge or, for good, with ` +
      `\`git config countersign.forge NAME\`: ${FORGES.join(', ')}.`,
  );
}

async function recognize(address: Address, env: NodeJS.ProcessEnv): Promise<Forge | null> {
  const { host } = address;
  if (/(^|\.)(github|ghe)\./.test(host) || host === env.GH_HOST) return 'github';
  if (/(^|\.)gitlab\./.test(host)) return 'gitlab';
  if (/(^|\.)(gitea|forgejo|codeberg)\./.test(host) || (await answersAsGitea(address, env))) return 'gitea';
  return (await isGitHub(host, env)) ? 'github' : null;
}

/** Gitea and Forgejo serve this page to anyone. */
async function answersAsGitea({ origin, path }: Address, env: NodeJS.ProcessEnv): Promise<boolean> {
  if (origin === null) return false;
  const root = [origin, ...path.split('/').slice(0, -2)].join('/');
  const { fetch, dispatcher } = await outbound(env);
  try {
    const options = { dispatcher, redirect: 'error', signal: AbortSignal.timeout(PROBE_MS) } as const;
    return (await (await fetch(`${root}/api/healthz`, options)).text()).includes('"database:ping"');
  } catch {
    return false;
  }
}

/** The repository on GitHub that a remote stands for. Its address may name the host by an alias of git's or of ssh's. */
export async function repoOnGitHub(urls: string[], env: NodeJS.ProcessEnv): Promise<Repo> {
  const addresses = urls.flatMap((url) => addressOf(url) ?? []);
  const address = addresses.find(({ host }) => host.includes('.')) ?? addresses[0];
  if (!address) throw new InputError(`${withoutPasswords(urls[0] ?? '')} is no address of a repository on GitHub.`);
  const isAlias = address.origin === null && !(await isGitHub(address.host, env));
  const settings = isAlias
    ? await execa('ssh', ['-G', '--', address.host], { env, extendEnv: false, reject: false })
    : null;
  const real = /^hostname (?:ssh\.)?(\S+)/m.exec(settings?.stdout ?? '')?.[1];
  return { host: real && (await isGitHub(real, env)) ? real : address.host, path: address.path };
}
