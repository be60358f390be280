import * as z from 'zod';
import { InputError } from '../../common/errors.js';
import { hasBlock, withBlock } from '../../views/markdown.js';
import type { NewPullRequest, PullRequest } from '../forges/types.js';
import { GitHub, isGitHub, nullOn, type Numbered, numberedAt, type ReplyCache, type Repo } from './api.js';
import { visibleText, withoutInvisible } from './markdown.js';

// Reads, opens and updates pull requests, and reads issues.

const REPOSITORY = z.object({ full_name: z.string(), clone_url: z.string() });
const PULL = z.object({
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  merged_at: z.string().nullish(),
  title: z.string(),
  body: z.string().nullish(),
  // A fork may have been deleted.
  head: z.object({ ref: z.string(), sha: z.string(), repo: REPOSITORY.nullish() }),
  base: z.object({ ref: z.string(), repo: REPOSITORY }),
});
export type Pull = z.infer<typeof PULL>;

/** A pull request, and the way to its repository. */
export interface OnGitHub {
  github: GitHub;
  number: number;
}

/** Null for a pull request of another forge. */
export function onGitHub({ url, forge }: PullRequest, env: NodeJS.ProcessEnv, cache?: ReplyCache): OnGitHub | null {
  const at = (forge ?? 'github') === 'github' ? numberedAt(url, 'pull') : null;
  return at && { github: new GitHub(at, env, cache), number: at.number };
}

export function readPull({ github, number }: OnGitHub): Promise<Pull> {
  return github.get(`pulls/${number}`, PULL);
}

export function stateOf({ state, merged_at: mergedAt }: Pull): 'open' | 'merged' | 'closed' {
  return state === 'open' ? state : mergedAt ? 'merged' : 'closed';
}

/** As the ledger keeps it. */
export function linkOf({ html_url: url, head, base }: Pull): PullRequest {
  const remote = (head.repo ?? base.repo).clone_url;
  const parent = base.repo.clone_url;
  return { url, remote, head: head.ref, onto: base.ref, forge: 'github', ...(parent !== remote && { parent }) };
}

/** For an address that a user has typed. */
export async function reach(at: Numbered, env: NodeJS.ProcessEnv): Promise<OnGitHub> {
  if (await isGitHub(at.host, env)) return { github: new GitHub(at, env), number: at.number };
  throw new InputError(
    `Only GitHub's can be read, and gh knows no ${at.host}. If it is one, run \`gh auth login --hostname ${at.host}\`.`,
  );
}

/** For `catch`: GitHub answers alike for what is not there and for what is private. */
export function unlessMissing({ url }: Numbered): (error: unknown) => never {
  return (error) => {
    nullOn(404, 410)(error);
    throw new InputError(`GitHub has no ${url}, or the login that gh uses cannot see it.`);
  };
}

/** A title and a text, as a task. What a reader of the page cannot see is left out. */
export function accountOf({ title, body }: Pick<Pull, 'title' | 'body'>): string {
  return `${withoutInvisible(title)}\n\n${visibleText(withBlock(body ?? '', REPORT, null)).trim()}`.trim();
}

const ISSUE = PULL.pick({ html_url: true, state: true, title: true, body: true }).extend({
  pull_request: z.unknown().optional(),
});

export async function readIssue(
  at: Numbered,
  env: NodeJS.ProcessEnv,
): Promise<{ url: string; task: string; isOpen: boolean }> {
  const { github, number } = await reach(at, env);
  const issue = await github.get(`issues/${number}`, ISSUE).catch(unlessMissing(at));
  if (issue.pull_request) throw isPullRequest(issue.html_url);
  return { url: issue.html_url, task: accountOf(issue), isOpen: issue.state === 'open' };
}

export function isPullRequest(url: string): InputError {
  return new InputError(`That is a pull request. Use \`countersign review ${url}\`, or give a task and --from ${url}.`);
}

const FORK = REPOSITORY.extend({ parent: REPOSITORY.optional() });

/** The address of the repository that this one is a fork of, if any. */
export async function parentOf(repo: Repo, env: NodeJS.ProcessEnv): Promise<string | null> {
  return (await new GitHub(repo, env).get('', FORK)).parent?.clone_url ?? null;
}

const REPORT = 'report';
/** Release 0.2.0 put no marks around its report. */
const NOTHING_BUT_A_REPORT =
  /^(> .*[\r\n]\s*)*## [^]*\n(### Record\s+\|.*([\r\n]\s*\|.*)*|The landing (?=.* began at ).*)([\r\n]\s*)?$/;

/** Only our own part of the description changes. What people have written around it, and the title, stay. */
export async function updatePull(
  on: OnGitHub,
  pull: Pull,
  { onto, body }: NewPullRequest,
  mayAdd: boolean,
): Promise<void> {
  const before = pull.body ?? '';
  const isReport = NOTHING_BUT_A_REPORT.test(before);
  const after =
    mayAdd || isReport || hasBlock(before, REPORT) ? withBlock(isReport ? '' : before, REPORT, body) : before;
  const changes = { ...(after !== before && { body: after }), ...(onto !== pull.base.ref && { base: onto }) };
  if (Object.keys(changes).length > 0) await on.github.send('PATCH', `pulls/${on.number}`, changes, z.unknown());
}

/** The branch is in `fork` already. Opens its pull request, or takes the one that it has. */
export async function openPull(
  github: GitHub,
  fork: Repo,
  request: NewPullRequest,
): Promise<{ url: string; onto: string }> {
  const [owner] = fork.path.split('/');
  const head = `${owner}:${request.head}`;
  const open = await github.list(`pulls?state=open&head=${encodeURIComponent(head)}`, z.array(PULL));
  const known = open.find(({ base }) => base.ref === request.onto) ?? open[0];
  if (known) {
    await updatePull({ github, number: known.number }, known, { ...request, onto: known.base.ref }, true);
    return { url: known.html_url, onto: known.base.ref };
  }
  const isSisterRepo = fork.path !== github.repo.path && github.repo.path.startsWith(`${owner}/`);
  const { title, onto: base } = request;
  const body = withBlock('', REPORT, request.body);
  const made = await github.send(
    'POST',
    'pulls',
    { title, head, base, body, ...(isSisterRepo && { head_repo: fork.path }) },
    PULL,
  );
  return { url: made.html_url, onto: base };
}
