import { readFileSync } from 'node:fs';
import { InputError } from '../lib/common/errors.js';

/** What the job was started for. */
export interface Change {
  /** The pull request merged into its target, or the merge queue's commit. */
  commit: string;
  /** The ref of the target branch, as a checkout with the whole history has it. */
  target: string;
  /** Null in a merge queue. */
  pullRequest: PullRequest | null;
}

export interface PullRequest {
  url: string;
  head: string;
  /** Where the fork that it comes from can be fetched. */
  fork: string | null;
  /** Whether somebody with write access to this repository is behind it. */
  isOwn: boolean;
}

interface Payload {
  merge_group?: { base_ref: string };
  pull_request?: {
    html_url: string;
    user: { login: string };
    base: { ref: string; repo: { id: number } };
    /** `repo` is null where the fork was deleted. */
    head: { sha: string; repo: { id: number; clone_url: string } | null };
  };
}

const DEPENDABOT = 'dependabot[bot]';

export function changeOf(env: NodeJS.ProcessEnv): Change {
  const { GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH: path, GITHUB_SHA: commit, GITHUB_ACTOR: actor } = env;
  if (!name || !path || !commit) throw new InputError('This program is a step of GitHub Actions, and found no event.');
  const { pull_request: pull, merge_group: group } = JSON.parse(readFileSync(path, 'utf8')) as Payload;
  const remote = 'refs/remotes/origin/';
  if (name === 'merge_group' && group)
    return { commit, target: remote + group.base_ref.replace(/^refs\/heads\//, ''), pullRequest: null };
  if (name !== 'pull_request' || !pull) {
    const why = name === 'pull_request_target' ? ", which would run a stranger's code beside your secrets" : '';
    throw new InputError(`The action runs on pull_request and merge_group, and not on ${name}${why}.`);
  }

  const { base, head } = pull;
  const isFork = head.repo?.id !== base.repo.id;
  const pullRequest = {
    url: pull.html_url,
    head: head.sha,
    fork: (isFork && head.repo?.clone_url) || null,
    isOwn: !isFork && ![pull.user.login, actor].includes(DEPENDABOT),
  };
  return { commit, target: remote + base.ref, pullRequest };
}
