import { execa } from 'execa';
import * as z from 'zod';
import { InputError, ServiceError } from '../common/errors.js';
import type { NewPullRequest } from '../types/pull-request.js';

const TIMEOUT_MS = 120_000;
const LISTING = z.array(z.object({ url: z.string(), headRepositoryOwner: z.object({ login: z.string() }).nullish() }));

/** Where the user's `gh` runs. In a checkout it finds the repository by itself, the parent of a fork included. */
export interface GitHub {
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

export function isKnownToGh(host: string, env: NodeJS.ProcessEnv): Promise<boolean> {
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
