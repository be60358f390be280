import { InputError, messageOf, ServiceError } from '../../common/errors.js';
import { firstLine, plural, printable, some } from '../../common/text.js';
import { text } from '../../views/markdown.js';
import type { Disk } from '../../workspace/disk/disk.js';
import { defaultBranchOf, historyOf } from '../../workspace/git/compare.js';
import { git, type GitOptions, withoutPasswords } from '../../workspace/git/git.js';
import { type Branches, branchesOf, type RemoteBranch, twinOf } from '../../workspace/git/remotes.js';
import { gitConfig, type Repository, tipOfRef, userGit } from '../../workspace/git/repository.js';
import { committerOf, type Person } from '../../workspace/git/sign.js';
import { addNotes, type Note } from '../receipts/notes.js';
import { addressOf, forgeOf, openOnGitea, openOnGitHub, openOnGitLab, pushBranch, type Pushing } from './forge.js';
import type { Forge, NewPullRequest, PullRequest, PullRequestOptions } from './types.js';

const TIMEOUT_MS = 10 * 60_000;

/** A result, as it is to be shown on a forge. */
export interface PullRequestPlan {
  repository: Repository;
  base: string;
  commit: string;
  branch: string;
  /** The branch that it is meant for, where that is known. */
  target?: string;
  /** Default: the commit's subject. */
  title?: string;
  body: string;
  notes: Note[];
  /** Who started the work. */
  author: Person;
  /** The pull request that it, or the work that it continues, has already. */
  earlier: PullRequest | null;
}

interface Machine {
  disk: Disk;
  env: NodeJS.ProcessEnv;
}

interface Route {
  remote: Remote;
  forge: Forge;
}

/** Where a repository's pull requests go. It throws where that cannot be known, and changes nothing. */
export async function routeOf(
  repository: Repository,
  options: PullRequestOptions,
  env: NodeJS.ProcessEnv,
): Promise<Route> {
  const remote = await remoteOf(repository, options.remote);
  const named =
    options.forge ?? (await gitConfig(repository.host === null ? '/' : repository.location, 'countersign.forge'));
  return { remote, forge: await forgeOf(remote.address, named, env) };
}

/** Pushes the commit and its receipts, and opens a pull request or updates the one that is there. */
export async function openPullRequest(
  { disk, env }: Machine,
  plan: PullRequestPlan,
  options: PullRequestOptions,
): Promise<{ pullRequest: PullRequest; warnings: string[] }> {
  const { repository, commit, notes } = plan;
  const ownRemote =
    repository.host === null ? null : await gitConfig(repository.location, `branch.${plan.branch}.pushRemote`);
  const { remote, forge } = await routeOf(
    repository,
    { ...options, remote: options.remote ?? ownRemote ?? undefined },
    env,
  );
  const shown = withoutPasswords(remote.address);
  const earlier = plan.earlier?.remote === shown ? plan.earlier : null;
  const wanted = options.onto ?? earlier?.onto ?? plan.target ?? (await defaultBranchOf(repository));
  const branches = repository.host === null ? null : await branchesOf(repository.location);
  const onto = remoteBranch(branches, wanted)?.nameThere ?? wanted;
  // `earlier` has only the name that the forge knows.
  const named = [wanted, plan.target]
    .map((name) => remoteBranch(branches, name))
    .find((one) => one?.nameThere === onto);
  const twin = named ?? (branches && twinOf(branches, onto));
  // Gitea opens a pull request in the repository that is pushed to. The others open a fork's in its parent.
  const parent = forge === 'gitea' ? null : await parentOf(repository, remote, twin ?? null);
  const tip = parent?.tip ?? (await tipOfRef(remote.url, `refs/heads/${onto}`));
  if (!tip) throw new InputError(`${shown} has no branch "${onto}". Push it, or name another with --onto.`);

  const from = { ...(await historyOf(disk, repository, [commit])), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const subject = plan.title ?? (await git(['log', '-1', '--no-show-signature', '--format=%s', commit], from));
  // GitLab reads its options only from a push that changes something, and a repository at a URL has the branch already.
  const branch = remoteBranch(branches, plan.branch)?.nameThere ?? plan.branch;
  const fresh = forge === 'gitlab' && repository.host === null ? `${branch}-mr` : branch;
  const head = earlier?.head ?? fresh;
  if (head === onto && !parent)
    throw new InputError(`The result is on ${onto} itself. Name another branch with --onto.`);
  const warnings = await unjudgedCommits(from, plan.base, { onto, tip });
  const body = [...warnings.map((warning) => `> **${text(warning)}**`), plan.body].join('\n\n');
  const request = { commit, head, onto, title: firstLine(printable(subject), 200), body };

  // First, since the forge's CI may look for them as soon as the commit is there.
  await addNotes(disk, { location: remote.url, host: null }, notes, await committerOf(from, plan)).catch(
    (error: unknown) => {
      warnings.push(`The receipt was not pushed: ${messageOf(error)}`);
    },
  );
  const url =
    (await openOn({ remote, forge, parent }, { from, to: remote.to }, request, repository, env)) ?? earlier?.url;
  if (!url)
    throw new ServiceError(`${shown} has the branch ${head}, but named no pull request for it. Open one there.`);
  return { pullRequest: { url, remote: shown, head, onto }, warnings };
}

async function openOn(
  { forge, remote, parent }: Route & { parent: Parent | null },
  pushing: Pushing,
  request: NewPullRequest,
  { location, host }: Repository,
  env: NodeJS.ProcessEnv,
): Promise<string | null> {
  if (forge === 'gitlab') return openOnGitLab(pushing, request);
  await pushBranch(pushing, request);
  if (forge !== 'github') return openOnGitea(pushing, request);
  const address = addressOf(remote.address);
  const owner = address?.path.split('/')[0] ?? null;
  const repository = parent?.name ?? (host === null && address ? `${address.host}/${address.path}` : null);
  return openOnGitHub({ cwd: host === null ? '/' : location, env, owner, repository }, request);
}

/** Where the remote's tip is not here, nothing can be said. */
async function unjudgedCommits(
  from: GitOptions,
  base: string,
  target: { onto: string; tip: string },
): Promise<string[]> {
  const count = Number(await git(['rev-list', '--count', `${target.tip}..${base}`], { ...from, allow: [128] }));
  if (count === 0) return [];
  return [
    `The pull request also holds ${plural(count, 'earlier commit')} that ${target.onto} lacks there. The report does not cover that.`,
  ];
}

interface Remote {
  /** What git is told to push to. */
  to: string;
  /** As the user wrote it, which shows the forge even where git rewrites it. */
  address: string;
  /** As git pushes to it. */
  url: string;
}

async function remoteOf({ location, host }: Repository, asked?: string): Promise<Remote> {
  if (host === null) return { to: location, address: location, url: location };
  const names = (await userGit(location, ['remote'])).split('\n').filter(Boolean);
  const usual = names.length === 1 ? names[0] : 'origin';
  const name = asked ?? (await gitConfig(location, 'remote.pushDefault')) ?? usual;
  if (names.length === 0)
    throw new InputError(`${location} has no remote to push to. Add one with \`git remote add\`.`);
  if (name === undefined || !names.includes(name))
    throw new InputError(`${location} has no remote "${name}". Name one with --remote: ${some(names)}.`);
  const url = await userGit(location, ['remote', 'get-url', '--push', '--', name]);
  return { to: name, address: (await gitConfig(location, `remote.${name}.url`)) ?? url, url };
}

/** Set where a name is one such as `origin/main`, which the remote knows as `main`. */
function remoteBranch(branches: Branches | null, name = ''): RemoteBranch | undefined {
  return branches?.local.has(name) ? undefined : branches?.remote.find((one) => one.name === name);
}

/** The repository that a fork's pull requests are for, with the target's tip as it was last fetched. */
interface Parent {
  /** As in `HOST/OWNER/NAME`. */
  name: string;
  tip: string;
}

/** Set where the target lives in another repository of the same forge than the one that is pushed to. */
async function parentOf({ location }: Repository, fork: Remote, target: RemoteBranch | null): Promise<Parent | null> {
  if (!target || target.remote === fork.to) return null;
  const [ours, theirs] = [fork.address, await gitConfig(location, `remote.${target.remote}.url`)].map((url) =>
    addressOf(url ?? ''),
  );
  const isParent = theirs && theirs.host === ours?.host && theirs.path !== ours.path;
  return isParent ? { name: `${theirs.host}/${theirs.path}`, tip: target.commit } : null;
}
