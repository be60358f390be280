import { join } from 'node:path';
import { commit, type Files, folder, git, script } from '../files.js';
import type { Answer } from './routes.js';
import type { FakeGitHub } from './server.js';

/** The login of whoever runs Countersign. In the fake, a token is its user's login. */
export const ME = 'me';
/** The token of a job of GitHub Actions. */
export const BOT = 'github-actions[bot]';

let lastId = 100;
const nextId = () => ++lastId;

export function userOf(login: string) {
  return {
    login,
    id: Number.parseInt(login.replace(/\W/g, '').slice(0, 8), 36),
    type: login.endsWith('[bot]') ? 'Bot' : 'User',
  };
}

export class FakeRepository {
  readonly bare: string;
  readonly address: string;
  parent: FakeRepository | null = null;
  readonly access: Record<string, string> = { [ME]: 'write', colleague: 'write', owner: 'admin', reader: 'read' };
  readonly issues: any[] = [];
  readonly pulls: FakePull[] = [];
  readonly checkRuns: any[] = [];
  readonly statuses: any[] = [];
  readonly requests: { name: string; status: number; at: number }[] = [];
  /** Answers a request in GitHub's place. */
  mishap?: (operation: string) => Answer | undefined | Promise<Answer | undefined>;
  /** Runs once a request has had its effect, and before its answer is sent. */
  afterRequest?: (operation: string) => unknown;

  constructor(
    readonly github: FakeGitHub,
    readonly path: string,
    checkout: string,
    remote = 'origin',
  ) {
    this.bare = join(github.root, `${path}.git`);
    this.address = `https://github.com/${path}.git`;
    github.repositories.set(path, this);
    const lines = `git clone -q --bare . "$1"
      git remote remove "$3" 2>/dev/null || true; git remote add "$3" "$2"; git fetch -q "$3"`;
    script(checkout, lines, this.bare, this.address, remote);
  }

  /** A fork with what the checkout has, which becomes its `remote`. */
  fork(checkout: string, owner = ME, remote = 'origin') {
    const fork = new FakeRepository(this.github, this.path.replace(/^[^/]+/, owner), checkout, remote);
    fork.parent = this;
    return fork;
  }

  get json() {
    const [owner, name] = this.path.split('/');
    return { name, full_name: this.path, clone_url: this.address, owner: userOf(owner), fork: this.parent !== null };
  }

  tip(branch: string): string {
    return git(this.bare, 'rev-parse', `refs/heads/${branch}`);
  }

  read(branch: string, path: string): string {
    return git(this.bare, 'show', `${branch}:${path}`);
  }

  /** A colleague's commit. A branch that is new starts from main. `shell` runs before it. */
  push(branch: string, files: Files, { message = 'A colleague was here', shell = 'true', force = false } = {}): string {
    const dir = folder();
    const lines = `git clone -q "$1" .; git config user.name Colleague; git config user.email colleague@example.com
      git switch -q "$2" 2>/dev/null || git switch -qc "$2"; ${shell}`;
    script(dir, lines, this.bare, branch);
    const head = commit(dir, files, message);
    git(dir, 'push', '-q', ...(force ? ['--force'] : []), 'origin', branch);
    return head;
  }

  private nextNumber() {
    return this.issues.length + this.pulls.length + 1;
  }

  issue(title: string, body: string | null) {
    const number = this.nextNumber();
    const issue = { number, title, body, state: 'open', html_url: `https://github.com/${this.path}/issues/${number}` };
    this.issues.push(issue);
    return issue.html_url;
  }

  open(head: string, { title = 'A change', body = '', base = 'main', from = this as FakeRepository } = {}) {
    const pull = new FakePull(this, this.nextNumber(), from, { head, base, title, body });
    this.pulls.push(pull);
    return pull;
  }

  /** A job of GitHub Actions. It replaces an earlier run of that name. With a null conclusion it is at work. */
  job(sha: string, name: string, conclusion: string | null, log = '') {
    const earlier = this.checkRuns.findIndex((run) => run.json.head_sha === sha && run.json.name === name);
    if (earlier !== -1) this.checkRuns.splice(earlier, 1);
    const ended = conclusion === null ? { status: 'in_progress' } : { status: 'completed', completed_at: now() };
    this.checkRuns.push({
      log,
      json: { id: nextId(), head_sha: sha, name, conclusion, ...ended, app: { slug: 'github-actions' } },
    });
  }

  /** Makes several changes that one look of a watch sees together. It resolves once they are made. */
  betweenLooks<T>(change: () => T): Promise<T> {
    return new Promise((resolve) => {
      this.mishap = (operation) => {
        if (!/^GET .*\{pull_number\}$/.test(operation)) return undefined;
        this.mishap = undefined;
        resolve(change());
        return undefined;
      };
    });
  }

  count(operation: RegExp, status?: number): number {
    return this.requests.filter((one) => operation.test(one.name) && (status ?? one.status) === one.status).length;
  }
}

export function now(laterMs = 0): string {
  return new Date(Date.now() + laterMs).toISOString().replace(/\.\d+Z/, 'Z');
}

export class FakePull {
  readonly url: string;
  state = 'open';
  mergedAt: string | null = null;
  readonly comments: any[] = [];
  readonly lineComments: any[] = [];
  readonly reviews: any[] = [];

  constructor(
    readonly repo: FakeRepository,
    readonly number: number,
    readonly from: FakeRepository,
    readonly fields: { head: string; base: string; title: string; body: string },
  ) {
    this.url = `https://github.com/${repo.path}/pull/${number}`;
  }

  /** It also moves `refs/pull/N/head`, as GitHub does soon after a push. */
  get head(): string {
    const ref = `refs/pull/${this.number}/head`;
    const lines = `[ $4 = closed ] || git fetch -q "$1" "+refs/heads/$2:$3"; git rev-parse "$3"`;
    return script(this.repo.bare, lines, this.from.bare, this.fields.head, ref, this.state);
  }

  get json() {
    const { head, base, title, body } = this.fields;
    const ends = {
      head: { ref: head, sha: this.head, repo: this.from.json },
      base: { ref: base, repo: this.repo.json },
    };
    return {
      number: this.number,
      html_url: this.url,
      state: this.state,
      merged_at: this.mergedAt,
      title,
      body: body || null,
      ...ends,
    };
  }

  private said(login: string, body: string, anchor: string) {
    const id = nextId();
    return { id, user: userOf(login), body, html_url: `${this.url}#${anchor}${id}` };
  }

  comment(login: string, body: string) {
    const at = now();
    this.comments.push({ ...this.said(login, body, 'issuecomment-'), created_at: at, updated_at: at });
    return this.comments.at(-1);
  }

  review(
    login: string,
    state: string,
    body: string,
    comments: { path: string; line: number; body: string; in_reply_to_id?: number }[] = [],
  ) {
    const at = now();
    const review = {
      ...this.said(login, body, 'pullrequestreview-'),
      state,
      ...(state !== 'PENDING' && { submitted_at: at }),
    };
    this.reviews.push(review);
    for (const { body: words, ...place } of comments)
      this.lineComments.push({
        ...this.said(login, words, 'discussion_r'),
        ...place,
        pull_request_review_id: review.id,
        created_at: at,
        updated_at: at,
      });
    return review;
  }

  /** GitHub makes a review with no words for each reply. */
  reply(login: string, to: number, body: string) {
    const { path, line } = this.lineComments.find(({ id }) => id === to);
    this.review(login, 'COMMENTED', '', [{ path, line, body, in_reply_to_id: to }]);
    return this.lineComments.at(-1);
  }

  /** Each file's hunks. */
  get files() {
    const diff = git(this.repo.bare, 'diff', '--no-renames', `${this.fields.base}...${this.head}`);
    return diff
      .split(/^diff --git a\/\S+ b\//m)
      .slice(1)
      .map((part) => ({ filename: part.split('\n', 1)[0], patch: part.slice(Math.max(0, part.indexOf('@@'))) }));
  }

  /** Ours, by the mark that they begin with. */
  ours(mark: string): any[] {
    return [...this.comments, ...this.lineComments].filter(({ body }) => body.startsWith(`<!-- countersign:${mark}`));
  }

  get summary(): string {
    return this.ours('summary')[0]?.body ?? '';
  }

  /** By a merge commit, as the button does. */
  merge() {
    this.repo.push(
      this.fields.base,
      {},
      { shell: `git fetch -q origin refs/pull/${this.number}/head; git merge -q --no-ff --no-commit ${this.head}` },
    );
    [this.state, this.mergedAt] = ['closed', now()];
  }
}
