import { execa } from 'execa';
import * as z from 'zod';
import { InputError, messageOf, ServiceError } from '../../common/errors.js';
import { outbound } from '../../workspace/commands/proxy.js';
import { type GitOptions, gitScript, withoutPasswords } from '../../workspace/git/git.js';
import { type Forge, FORGES, type NewPullRequest } from './types.js';

// Recognises a forge, and pushes or opens a pull request there.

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
  return (await isKnownToGh(host, env)) ? 'github' : null;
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

const TIMEOUT_MS = 120_000;
const LISTING = z.array(z.object({ url: z.string(), headRepositoryOwner: z.object({ login: z.string() }).nullish() }));

/** Where the user's `gh` runs. In a checkout it finds the repository by itself, the parent of a fork included. */
interface GitHub {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Who owns the repository that has the branch. */
  owner: string | null;
  /** As in `HOST/OWNER/NAME`, where there is no checkout. */
  repository: string | null;
}

async function gh(args: string[], { cwd, env }: Pick<GitHub, 'cwd' | 'env'>, input = ''): Promise<string> {
  const quiet = { ...env, GH_PROMPT_DISABLED: '1', GH_NO_UPDATE_NOTIFIER: '1', GH_FORCE_TTY: '', CLICOLOR_FORCE: '0' };
  const ran = await execa('gh', args, { cwd, env: quiet, extendEnv: false, input, timeout: TIMEOUT_MS, reject: false });
  if (!ran.failed) return ran.stdout;
  if (ran.code === 'ENOENT')
    throw new InputError("GitHub's `gh` is not installed. Install it, and run `gh auth login`.");
  throw new ServiceError(`gh failed: ${ran.stderr.trim() || 'it did not answer in time.'}`);
}

function isKnownToGh(host: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  return gh(['config', 'get', 'user', `--host=${host}`], { cwd: '/', env }).then(
    (user) => user.trim() !== '',
    () => false,
  );
}

/** The branch is there already. Resolves to the pull request's address. */
export async function openOnGitHub(place: GitHub, { head, onto, title, body }: NewPullRequest): Promise<string> {
  const { owner, repository } = place;
  const pr = (args: string[], input?: string): Promise<string> =>
    gh(['pr', ...args, ...(repository ? [`--repo=${repository}`] : [])], place, input);
  const listed = LISTING.parse(JSON.parse(await pr(['list', `--head=${head}`, '--json=url,headRepositoryOwner'])));
  // Anybody's fork may have a branch of the same name.
  const ours = listed.find((one) => !owner || one.headRepositoryOwner?.login.toLowerCase() === owner.toLowerCase());
  if (ours) {
    await pr(['edit', ours.url, '--body-file=-'], body);
    return ours.url;
  }
  const from = owner ? `${owner}:${head}` : head;
  const printed = await pr(['create', `--head=${from}`, `--base=${onto}`, `--title=${title}`, '--body-file=-'], body);
  return printed.trim().split('\n').at(-1) ?? '';
}

/** A repository that has the commit, and the remote's name or address. */
export interface Pushing {
  from: GitOptions;
  to: string;
}

/** Git's limit on one push option, less room for its name. */
const OPTION_BYTES = 65_000;
const CUT = '\n\n… The rest is left out for length.\n';
const ADDRESS = /https?:\/\/\S+\/(pulls|merge_requests)\/\d+/;
// A forge answers on standard error, and it may do so while it refuses the push.
const PUSH =
  'git -c core.hooksPath=/dev/null push --no-signed --no-follow-tags --recurse-submodules=no "$@" 2>&1 || echo FAILED';

/** Never forced, so that nothing which people have added to the branch is lost. Resolves to what the remote said. */
async function push({ from, to }: Pushing, refspec: string, options: string[] = []): Promise<string> {
  const args = [...options.map((option) => `--push-option=${option}`), '--', to, refspec];
  const said = await gitScript(PUSH, args, from).catch((error: unknown) => {
    throw new ServiceError(`The push failed: ${messageOf(error)}`);
  });
  return withoutPasswords(said.toString());
}

function assertPushed(said: string): string {
  if (!said.endsWith('FAILED\n')) return said;
  throw new ServiceError(`The push failed.\n${said.replace(/FAILED\n$/, '').trim()}`);
}

export async function pushBranch(pushing: Pushing, { commit, head }: NewPullRequest): Promise<void> {
  assertPushed(await push(pushing, `${commit}:refs/heads/${head}`));
}

/** Null where nothing had to be pushed, so that GitLab never saw the options. */
export async function openOnGitLab(pushing: Pushing, request: NewPullRequest): Promise<string | null> {
  const { commit, head, onto, title, body } = request;
  const description = fitted(body, (text) => text.replaceAll('\n', '\\n'));
  const options = ['create', `target=${onto}`, `title=${title}`, `description=${description}`];
  const said = await push(
    pushing,
    `${commit}:refs/heads/${head}`,
    options.map((option) => `merge_request.${option}`),
  );
  return ADDRESS.exec(assertPushed(said))?.[0] ?? null;
}

/** Gitea and Forgejo open a pull request for a push to `refs/for/`, and update the one of the same topic. */
export async function openOnGitea(pushing: Pushing, request: NewPullRequest): Promise<string | null> {
  const { commit, head, onto, title, body } = request;
  const description = fitted(body, (text) => `{base64}${Buffer.from(text).toString('base64')}`);
  const options = [`topic=${head}`, `title=${title}`, `description=${description}`];
  const said = await push(pushing, `${commit}:refs/for/${onto}`, options);
  const isThereAlready = /new commit is (the )?same (with|as)/i.test(said);
  return ADDRESS.exec(isThereAlready ? said : assertPushed(said))?.[0] ?? null;
}

/** Leaves out whole paragraphs from the end, until the encoded text fits. */
function fitted(body: string, encode: (text: string) => string): string {
  const paragraphs = body.split('\n\n');
  let encoded = encode(body);
  while (Buffer.byteLength(encoded) > OPTION_BYTES) {
    paragraphs.pop();
    encoded = encode(paragraphs.join('\n\n') + CUT);
  }
  return encoded;
}
