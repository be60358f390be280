import { BOT, type FakePull, type FakeRepository, now, userOf } from './repository.js';

// The operations that Countersign uses, by their names in GitHub's description. Each gives only the fields that matter.

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  /** In place of `body`, for an answer that has pages. */
  list?: unknown[];
  wrap?: (page: unknown[]) => unknown;
  /** Set on a refusal that GitHub is known to give, and that its description leaves out. */
  isUndescribed?: true;
}

interface Asked {
  repo: FakeRepository;
  params: Record<string, string>;
  query: URLSearchParams;
  body: any;
  login: string;
}

const NOT_FOUND = { status: 404, body: { message: 'Not Found' } };
const MAX_CHARS = 65_536;

const invalid = (message: string): Answer => ({
  status: 422,
  isUndescribed: true,
  body: { message: 'Validation Failed', errors: [{ code: 'custom', message }] },
});

function onPull(handle: (pull: FakePull, asked: Asked) => Answer) {
  return (asked: Asked): Answer => {
    const pull = asked.repo.pulls.find(
      ({ number }) => String(number) === (asked.params.pull_number ?? asked.params.issue_number),
    );
    if (asked.body?.body?.length > MAX_CHARS) return invalid('body is too long');
    return pull ? handle(pull, asked) : NOT_FOUND;
  };
}

function isInDiff(pull: FakePull, { path, line }): boolean {
  const patch = pull.files.find(({ filename }) => filename === path)?.patch ?? '';
  return [...patch.matchAll(/^@@ \S+ \+(\d+),?(\d*)/gm)].some(
    ([, from, count]) => line >= +from && line < +from + +(count || 1),
  );
}

const profileOf = (login: string) => ({ ...userOf(login), email: login === 'owner' ? 'owner@example.com' : null });
const R = '/repos/{owner}/{repo}';

export const ROUTES: Record<string, (asked: Asked) => Answer> = {
  'GET /user': ({ login }) =>
    login === BOT
      ? { status: 403, body: { message: 'Resource not accessible by integration' } }
      : { body: profileOf(login) },
  'GET /users/{username}': ({ params }) => ({ body: profileOf(params.username) }),
  [`GET ${R}`]: ({ repo }) => ({ body: { ...repo.json, parent: repo.parent?.json } }),
  [`GET ${R}/collaborators/{username}/permission`]: ({ repo, params, login }) =>
    repo.access[login] === 'read'
      ? {
          status: 403,
          isUndescribed: true,
          body: { message: 'Must have push access to view collaborator permission.' },
        }
      : { body: { permission: repo.access[params.username] ?? 'read', user: userOf(params.username) } },

  [`GET ${R}/issues/{issue_number}`]: ({ repo, params }) => {
    const [issue, pull] = [repo.issues, repo.pulls].map((all) =>
      all.find(({ number }) => String(number) === params.issue_number),
    );
    if (pull)
      return {
        body: { html_url: pull.url, state: 'open', title: pull.fields.title, pull_request: { html_url: pull.url } },
      };
    return issue ? { body: issue } : NOT_FOUND;
  },
  [`GET ${R}/issues/{issue_number}/comments`]: onPull((pull) => ({ list: pull.comments })),
  [`POST ${R}/issues/{issue_number}/comments`]: onPull((pull, { login, body }) => ({
    status: 201,
    body: pull.comment(login, body.body),
  })),
  [`PATCH ${R}/issues/comments/{comment_id}`]: ({ repo, params, body }) => {
    const comment = repo.pulls.flatMap((pull) => pull.comments).find(({ id }) => String(id) === params.comment_id);
    return body.body.length > MAX_CHARS
      ? invalid('body is too long')
      : { body: Object.assign(comment, body, { updated_at: now() }) };
  },

  [`GET ${R}/pulls`]: ({ repo, query }) => ({
    list: repo.pulls
      .filter(
        ({ state, from, fields }) =>
          state === query.get('state') && query.get('head') === `${from.json.owner.login}:${fields.head}`,
      )
      .map((pull) => pull.json),
  }),
  [`POST ${R}/pulls`]: ({ repo, body: { head: label, ...fields } }) => {
    const [owner, head] = label.split(':');
    const from = [...repo.github.repositories.values()].find(
      (one) => [one, one.parent].includes(repo) && one.json.owner.login === owner,
    );
    if (!from) return invalid('head is invalid');
    if (repo.pulls.some((pull) => pull.state === 'open' && pull.from === from && pull.fields.head === head))
      return invalid(`A pull request already exists for ${label}.`);
    return { status: 201, body: repo.open(head, { ...fields, from }).json };
  },
  [`GET ${R}/pulls/{pull_number}`]: onPull((pull) => ({ body: pull.json })),
  [`PATCH ${R}/pulls/{pull_number}`]: onPull(
    (pull, { body }) => Object.assign(pull.fields, body) && { body: pull.json },
  ),
  [`GET ${R}/pulls/{pull_number}/files`]: onPull((pull) => ({ list: pull.files })),
  [`GET ${R}/pulls/{pull_number}/comments`]: onPull((pull) => ({ list: pull.lineComments })),
  [`POST ${R}/pulls/{pull_number}/comments/{comment_id}/replies`]: onPull((pull, { params, login, body }) =>
    pull.lineComments.some(({ id, in_reply_to_id: to }) => String(id) === params.comment_id && !to)
      ? { status: 201, body: pull.reply(login, Number(params.comment_id), body.body) }
      : NOT_FOUND,
  ),
  [`GET ${R}/pulls/{pull_number}/reviews`]: onPull((pull) => ({ list: pull.reviews })),
  [`POST ${R}/pulls/{pull_number}/reviews`]: onPull((pull, { login, body }) =>
    body.comments.every((comment) => isInDiff(pull, comment))
      ? { body: pull.review(login, 'COMMENTED', body.body, body.comments) }
      : invalid('Line could not be resolved'),
  ),

  [`GET ${R}/commits/{ref}/check-runs`]: ({ repo, params }) => {
    const list = repo.checkRuns.map(({ json }) => json).filter((run) => run.head_sha === params.ref);
    return { list, wrap: (page) => ({ total_count: list.length, check_runs: page }) };
  },
  [`GET ${R}/commits/{ref}/status`]: ({ repo, params }) => ({
    list: repo.statuses.filter(({ sha }) => sha === params.ref).map(({ sha: _sha, ...status }) => status),
    wrap: (page) => ({ statuses: page }),
  }),
  [`GET ${R}/check-runs/{check_run_id}/annotations`]: ({ repo, params }) => ({
    list: repo.checkRuns.find(({ json }) => String(json.id) === params.check_run_id).annotations,
  }),
  [`GET ${R}/actions/jobs/{job_id}/logs`]: ({ repo, params }) => {
    const { log } = repo.checkRuns.find(({ json }) => String(json.id) === params.job_id);
    return {
      status: 302,
      headers: { location: `https://logs.example.com/stored-log/${Buffer.from(log).toString('base64url')}` },
    };
  },
};

/** A job's log, as GitHub Actions keeps it, in which this step fails. */
export function actionsLog(command: string, output: string[]): string {
  const step = (run: string, lines: string[]) => [
    `##[group]Run ${run}`,
    `\u001B[36;1m${run}\u001B[0m`,
    'shell: /usr/bin/bash -e {0}',
    'env:',
    '  REGION: north',
    '##[endgroup]',
    ...lines,
  ];
  const lines = [
    'Current runner version: 2',
    ...step('npm ci', ['added 3 packages']),
    ...step(command, [...output, '##[error]Process completed with exit code 1.']),
    'Post job cleanup.',
  ];
  return `\uFEFF${lines.map((line) => `2027-01-02T03:04:05.1234567Z ${line}`).join('\n')}\n`;
}
