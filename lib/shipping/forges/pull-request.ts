import { InputError, messageOf, ServiceError } from '../../common/errors.js';
import { firstLine, plural, printable } from '../../common/text.js';
import type { LoopSpec } from '../../spec/spec.js';
import { text } from '../../views/markdown.js';
import { git, type GitOptions, withoutPasswords } from '../../workspace/git/git.js';
import { isAncestor, type Repository, tipOfRef } from '../../workspace/git/repository.js';
import { committerOf } from '../../workspace/git/sign.js';
import { GitHub, numberedAt } from '../github/api.js';
import { onGitHub, openPull, readPull, stateOf, updatePull } from '../github/pulls.js';
import { addNotes, type Note } from '../receipts/notes.js';
import { addressOf, isSameRepository, repoOnGitHub } from './forge.js';
import {
  BranchHasMoved,
  bringsBack,
  openOnGitea,
  openOnGitLab,
  type Outgoing,
  pushBranch,
  type Pushing,
  pushLfsContent,
} from './push.js';
import { fetchTip, historyWith, pushRemoteOf, remoteAt } from './remotes.js';
import { forgeAt, type Machine, type Route, routeOf } from './route.js';
import type { NewPullRequest, PullRequest, RouteOptions } from './types.js';

/** A result, as it is to be shown on a forge. */
export interface PullRequestPlan extends Outgoing {
  repository: Repository;
  branch: string;
  /** The branch that it is meant for, where that is known. */
  target?: string;
  /** Default: the commit's subject. */
  title?: string;
  body: string;
  notes: Note[];
  /** Of the loop that did the work. */
  spec: Pick<LoopSpec, 'author' | 'committing' | 'issue'>;
  /** The pull request that it, or the work that it continues, has already. */
  earlier: PullRequest | null;
}

/** The pull request has been merged or closed. */
export class HasEnded extends ServiceError {}

/** The pull request as it is now, which may have been given another target. Null where it has been merged or closed. */
export async function stillOpen(
  repository: Repository,
  known: PullRequest,
  env: NodeJS.ProcessEnv,
): Promise<PullRequest | null> {
  const on = onGitHub(known, env);
  if (on) {
    const pull = await readPull(on);
    return stateOf(pull) === 'open' ? { ...known, head: pull.head.ref, onto: pull.base.ref } : null;
  }
  // Of the other forges, only git can be asked.
  const { url } = await remoteAt(repository, known.remote);
  const cwd = repository.host === null ? '/' : repository.location;
  return (await tipOfRef(url, `refs/heads/${known.head}`, cwd)) ? known : null;
}

/**
 * Pushes the commit and its receipts, and opens a pull request or updates the one that is there. One that has ended is
 * followed by another only where a person `asks` for that.
 */
export async function openPullRequest(
  machine: Machine,
  plan: PullRequestPlan,
  options: RouteOptions & { asks: boolean },
): Promise<{ pullRequest: PullRequest; warnings: string[] }> {
  const { repository, commit } = plan;
  const history = await historyWith(machine.disk, repository, [commit]);
  const earlier = await earlierOf(plan, options, machine.env);
  const route = earlier
    ? await routeOfEarlier(repository, earlier, options, machine.env)
    : await routeOf(machine, { ...plan, history }, options);
  const { remote, forge, head, onto, parent } = route;

  const tip = earlier && (await fetchTip(machine.disk, history, remote, `refs/heads/${head}`));
  if (tip && (await bringsBack(history, tip, plan)))
    throw new BranchHasMoved(`Somebody has taken commits off ${head} that the result has, so nothing was pushed.`);
  // An attempt that died may have pushed it, and somebody may have pushed on top since.
  const isThere = Boolean(tip && !plan.seen.includes(commit) && (await isAncestor(history, commit, tip)));

  const subject =
    earlier?.title ?? plan.title ?? (await git(['log', '-1', '--no-show-signature', '--format=%s', commit], history));
  const warnings = await unjudgedCommits(history, plan.base, route);
  const leads = [...warnings.map((warning) => `> **${text(warning)}**`), ...closing(plan.spec.issue, route)];
  const request = {
    commit,
    head,
    onto,
    title: firstLine(printable(subject), 200),
    body: [...leads, plan.body].join('\n\n'),
  };

  // First, since the forge's CI may look for them as soon as the commit is there.
  warnings.push(...(await pushReceipts(machine, plan, history, route)));
  const pushing = { from: history, remote };
  if (repository.host !== null) await pushLfsContent(pushing, commit);
  const opened = await openOn(route, pushing, request, { earlier, isThere, env: machine.env });
  const shown = withoutPasswords(remote.address);
  if (!opened.url)
    throw new ServiceError(
      `${shown} has the branch ${head}, but named no pull request for it. Open one there, and try again.`,
    );
  if (earlier && opened.url !== earlier.url)
    warnings.push(`${earlier.url} has been closed, so ${opened.url} was opened.`);
  const { title } = request;
  return { pullRequest: { url: opened.url, remote: shown, head, onto: opened.onto, parent, forge, title }, warnings };
}

async function earlierOf(
  { repository, earlier, commit, seen }: PullRequestPlan,
  { remote, onto, asks }: RouteOptions & { asks: boolean },
  env: NodeJS.ProcessEnv,
): Promise<PullRequest | null> {
  if (!earlier) return null;
  if (remote && !isSameRepository((await pushRemoteOf(repository, remote)).address, earlier.remote)) return null;
  const now = await stillOpen(repository, earlier, env);
  if (!now && !asks) throw new HasEnded(`${earlier.url} has been merged or closed, so nothing was pushed.`);
  const on = !now && onto === undefined && seen.includes(commit) && onGitHub(earlier, env);
  if (on && stateOf(await readPull(on)) === 'merged')
    throw new InputError(`${earlier.url} has this result, and has been merged.`);
  return now;
}

async function routeOfEarlier(
  repository: Repository,
  earlier: PullRequest,
  options: RouteOptions,
  env: NodeJS.ProcessEnv,
): Promise<Route> {
  const remote = await remoteAt(repository, earlier.remote);
  const { head, parent } = earlier;
  const onto = options.onto ?? earlier.onto;
  const { url } = parent ? await remoteAt(repository, parent) : remote;
  const tip = await tipOfRef(url, `refs/heads/${onto}`, repository.host === null ? '/' : repository.location);
  const forge = await forgeAt(repository, remote, options.forge ?? earlier.forge, env);
  return { remote, forge, head, onto, parent, tip: tip ?? null };
}

async function openOn(
  { forge, remote, parent }: Route,
  pushing: Pushing,
  request: NewPullRequest,
  { earlier, isThere, env }: { earlier: PullRequest | null; isThere: boolean; env: NodeJS.ProcessEnv },
): Promise<{ url: string | null; onto: string }> {
  const { onto } = request;
  if (forge === 'gitlab') return { url: await openOnGitLab(pushing, request, earlier?.url), onto };
  if (forge !== 'github') return { url: await openOnGitea(pushing, request, earlier?.url), onto };
  if (!isThere) await pushBranch(pushing, request);
  const on = earlier && onGitHub(earlier, env);
  if (on) {
    await updatePull(on, await readPull(on), request, false);
    return { url: earlier.url, onto };
  }
  const fork = await repoOnGitHub([remote.address, remote.url], env);
  return openPull(new GitHub({ ...fork, path: addressOf(parent ?? '')?.path ?? fork.path }, env), fork, request);
}

/** CI looks for receipts in the repository that is merged into, which a fork's owner may not be able to write to. */
async function pushReceipts(
  { disk }: Machine,
  plan: PullRequestPlan,
  history: GitOptions,
  route: Route,
): Promise<string[]> {
  if (plan.notes.length === 0) return [];
  const committer = await committerOf(history, plan.spec);
  const remotes = [route.remote, ...(route.parent ? [await remoteAt(plan.repository, route.parent)] : [])];
  const failures: string[] = [];
  for (const { url } of remotes) {
    const location = await git(['ls-remote', '--get-url', '--', url], history);
    await addNotes(disk, { location, host: null }, plan.notes, committer).catch((error: unknown) =>
      failures.push(messageOf(error)),
    );
  }
  return failures.length === remotes.length ? [`The receipt was not pushed: ${failures[0]}`] : [];
}

/** Where the remote's tip is not here, nothing can be said. */
async function unjudgedCommits(history: GitOptions, base: string, { onto, tip }: Route): Promise<string[]> {
  const count = tip && Number(await git(['rev-list', '--count', `${tip}..${base}`], { ...history, allow: [128] }));
  if (!count) return [];
  return [
    `The pull request also holds ${plural(count, 'earlier commit')} that ${onto} lacks there. The report does not cover that.`,
  ];
}

/** The words by which GitHub closes an issue at the merge. */
function closing(issue: string | undefined, { remote, parent, forge }: Route): string[] {
  const at = numberedAt(issue ?? '', 'issues');
  if (!at) return [];
  if (forge !== 'github') return [`For ${at.url}`];
  const isHere = addressOf(parent ?? remote.address)?.path.toLowerCase() === at.path.toLowerCase();
  return [`Closes ${isHere ? '' : at.path}#${at.number}`];
}
