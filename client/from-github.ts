import { InputError } from '../lib/common/errors.js';
import { isSameRepository } from '../lib/shipping/forges/forge.js';
import { fetchTip, historyWith, remoteAt, remotesOf } from '../lib/shipping/forges/remotes.js';
import type { PullRequest } from '../lib/shipping/forges/types.js';
import { isGitHub, type Numbered, numberedAt } from '../lib/shipping/github/api.js';
import { Voice } from '../lib/shipping/github/comments.js';
import { asEarlierReview, postedBy } from '../lib/shipping/github/posted.js';
import {
  accountOf,
  isPullRequest,
  linkOf,
  reach,
  readIssue,
  readPull,
  stateOf,
  unlessMissing,
} from '../lib/shipping/github/pulls.js';
import { keepAsBase } from '../lib/shipping/merging/refs.js';
import type { ReviewVerdict } from '../lib/judging/verdicts/verdict.js';
import { findRepository, NoCommit, type Repository, resolveCommit } from '../lib/workspace/git/repository.js';
import type { Connection } from './connection.js';

// Reads the issue or the pull request whose address a command was given.

export interface TaskFromIssue {
  task: string;
  issue?: string;
  warnings: string[];
}

/** Any other task stays as it is. */
export async function taskOf({ settings: { env } }: Connection, task: string): Promise<TaskFromIssue> {
  const [issue, pull] = [numberedAt(task, 'issues'), numberedAt(task, 'pull')];
  if (pull && (await isGitHub(pull.host, env))) throw isPullRequest(pull.url);
  if (!issue) return { task, warnings: [] };
  const { url, task: text, isOpen } = await readIssue(issue, env);
  return { task: text, issue: url, warnings: isOpen ? [] : [`${url} is closed.`] };
}

/** A pull request, fetched into the repository that its loop works on. */
export interface FetchedPull {
  pullRequest: PullRequest;
  repo: string;
  head: string;
  /** The commit that its target has now. */
  target: string;
  account: string;
  isOpen: boolean;
  /** What earlier reviews have posted there, and has yet to be closed. */
  readEarlier(): Promise<ReviewVerdict>;
}

export async function fetchPull(
  { disk, settings }: Connection,
  at: Numbered,
  repo: string | undefined,
  cwd: string,
): Promise<FetchedPull> {
  const on = await reach(at, settings.env);
  const pull = await readPull(on).catch(unlessMissing(at));
  if (stateOf(pull) === 'merged')
    throw new InputError(`${at.url} has been merged, so it has no change against ${pull.base.ref}.`);
  const pullRequest = linkOf(pull);
  const address = pull.base.repo.clone_url;
  const repository = await repositoryFor([address, pullRequest.remote], repo, cwd);
  const known = repository.host === null ? [await resolveCommit(repository, 'HEAD')] : [];
  const history = await historyWith(disk, repository, known);
  const remote = await remoteAt(repository, address);
  const head = await fetchTip(disk, history, remote, `refs/pull/${at.number}/head`);
  const target = await fetchTip(disk, history, remote, `refs/heads/${pull.base.ref}`);
  if (!head || !target) throw new InputError(`${address} lacks the head or the target of ${at.url}.`);
  // Its author may rewrite the branch while it is judged.
  if (repository.host !== null) await keepAsBase(history, repository, head);
  const readEarlier = async (): Promise<ReviewVerdict> => asEarlierReview(postedBy(await Voice.of(on)));
  return {
    pullRequest,
    repo: repo ?? repository.location,
    head,
    target,
    account: accountOf(pull),
    isOpen: pull.state === 'open',
    readEarlier,
  };
}

/** The checkout, where it is a clone of one of these. Otherwise the first of them itself. */
async function repositoryFor(addresses: [string, string], repo: string | undefined, cwd: string): Promise<Repository> {
  const here = await findRepository(repo ?? '.', cwd).catch((error: unknown) => {
    if (repo === undefined && error instanceof NoCommit) return null;
    throw error;
  });
  const remotes = here ? await remotesOf(here) : [];
  const isClone = remotes.some((remote) =>
    addresses.some((one) => isSameRepository(one, remote.address) || isSameRepository(one, remote.url)),
  );
  return here && (isClone || repo !== undefined) ? here : { location: addresses[0], host: null };
}
