import { execa } from 'execa';
import * as z from 'zod';
import { InputError, ServiceError } from '../../common/errors.js';
import { firstLine } from '../../common/text.js';

// GitHub's REST API through the user's `gh api`, which is the same in every version of gh. We hold no token.

export interface Repo {
  host: string;
  /** As in `owner/name`. */
  path: string;
}

/** An issue or a pull request. */
export interface Numbered extends Repo {
  number: number;
  url: string;
}

/** Reads an address as a browser shows it, which may go on to a tab or a comment. */
export function numberedAt(address: string, kind: 'pull' | 'issues'): Numbered | null {
  const pattern = /^https?:\/\/(?:www\.)?([\w.:-]+)\/([\w.-]+\/[\w.-]+)\/(pull|issues)\/(\d{1,9})(?:[/?#]\S*)?$/i;
  const [, host, path = '', found, number] = pattern.exec(address.trim()) ?? [];
  if (host === undefined || found !== kind) return null;
  return { host: host.toLowerCase(), path, number: Number(number), url: `https://${host}/${path}/${kind}/${number}` };
}

const TIMEOUT_MS = 120_000;
const QUIET = {
  GH_PROMPT_DISABLED: '1',
  GH_NO_UPDATE_NOTIFIER: '1',
  GH_FORCE_TTY: '',
  CLICOLOR_FORCE: '0',
  GH_PAGER: '',
};

interface Ran {
  stdout: string;
  stderr: string;
  failed: boolean;
}

async function gh(args: string[], env: NodeJS.ProcessEnv, input = ''): Promise<Ran> {
  const options = { cwd: '/', env: { ...env, ...QUIET, GH_DEBUG: '', DEBUG: '' }, extendEnv: false, input };
  const ran = await execa('gh', args, { ...options, timeout: TIMEOUT_MS, reject: false });
  if (ran.code === 'ENOENT')
    throw new InputError("GitHub's `gh` is not installed. Install it, and run `gh auth login`.");
  return ran;
}

/** `gh` sends a token to any host that it is given, so it is given only those that the user has set it up for. */
export async function isGitHub(host: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  if (/^(github\.com|[\w-]+\.ghe\.com)$/.test(host) || host === env.GH_HOST?.toLowerCase()) return true;
  const user = await gh(['config', 'get', 'user', `--host=${host}`], env).catch(() => null);
  return user !== null && !user.failed && user.stdout.trim() !== '';
}

export class GitHubError extends ServiceError {
  /** `status` is 0 where no answer came. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export class RateLimited extends GitHubError {
  constructor(readonly until: Date) {
    super(`GitHub's rate limit is used up until ${until.toISOString()}.`, 429);
  }
}

/** For `catch`: gives null where GitHub has answered with one of these statuses. */
export function nullOn(...statuses: number[]): (error: unknown) => null {
  return (error) => {
    if (error instanceof GitHubError && statuses.includes(error.status)) return null;
    throw error;
  };
}

interface Reply {
  etag: string;
  body: string;
  hasNext: boolean;
}

/** With one, requests are conditional, and an answer that has not changed costs nothing of the rate limit. */
export interface ReplyCache {
  get(path: string): Promise<Reply | undefined>;
  set(path: string, reply: Reply): Promise<void>;
}

const PAGE = 100;
/** As GitHub asks for, where it names no time. */
const LEAST_PAUSE_MS = 60_000;
/** A newer gh prints a log's colour codes only with this flag, which older ones do not know. */
const ALLOW_ESCAPES = '--allow-escape-sequences';

/** One repository. A path that begins with `/` is the API's own, and any other is below the repository. */
export class GitHub {
  constructor(
    readonly repo: Repo,
    private readonly env: NodeJS.ProcessEnv,
    private readonly cache?: ReplyCache,
  ) {}

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return this.parse(path, (await this.read(path)).body, schema);
  }

  /** Every page. `entriesOf` is for an answer that is no bare list. */
  async list<T>(path: string, entriesOf: z.ZodType<T[]>): Promise<T[]> {
    const all: T[] = [];
    for (let page = 1; ; page++) {
      const { body, hasNext } = await this.read(
        `${path}${path.includes('?') ? '&' : '?'}per_page=${PAGE}&page=${page}`,
      );
      const entries = this.parse(path, body, entriesOf);
      all.push(...entries);
      // A full page stays the same when the next one begins, so its cached answer cannot tell of that.
      if (!hasNext && entries.length < PAGE) return all;
    }
  }

  async send<T>(method: 'POST' | 'PATCH', path: string, body: object, schema: z.ZodType<T>): Promise<T> {
    const flags = [`--method=${method}`, '--input=-'];
    return this.parse(path, (await this.request(path, flags, JSON.stringify(body))).body, schema);
  }

  async text(path: string): Promise<string> {
    return (await this.request(path, [])).body;
  }

  private async read(path: string): Promise<Reply> {
    const known = await this.cache?.get(path);
    const { status, headers, body } = await this.request(path, known ? [`--header=If-None-Match: ${known.etag}`] : []);
    const hasNext = /rel="next"/.test(headers.get('link') ?? '');
    if (known && status === 304) return { ...known, hasNext: known.hasNext || hasNext };
    const reply = { etag: headers.get('etag') ?? '', body, hasNext };
    if (reply.etag) await this.cache?.set(path, reply);
    return reply;
  }

  private async request(path: string, flags: string[], input?: string): Promise<Response> {
    const { host, path: repo } = this.repo;
    const endpoint = path.startsWith('/') ? path.slice(1) : `repos/${repo}${path && `/${path}`}`;
    const ran = await gh(['api', `--hostname=${host}`, '--include', ...flags, endpoint], this.env, input);
    if (ran.stderr.includes(ALLOW_ESCAPES) && !flags.includes(ALLOW_ESCAPES))
      return this.request(path, [...flags, ALLOW_ESCAPES], input);

    const response = responseIn(ran.stdout);
    const isAnswered = response !== null && (response.status >= 300 || !ran.failed);
    if (!isAnswered) throw new GitHubError(`gh failed: ${ran.stderr.trim() || 'it did not answer in time.'}`, 0);
    if (response.status < 400) return response;
    const until = limitIn(response);
    if (until) throw new RateLimited(until);
    const said = firstLine(ran.stderr.replace(/^gh: /, '').replace(/\s+/g, ' '), 400);
    throw new GitHubError(
      `GitHub refused ${endpoint.replace(/\?.*/, '')}: ${said}${detailsIn(response)}`,
      response.status,
    );
  }

  private parse<T>(path: string, body: string, schema: z.ZodType<T>): T {
    const parsed = schema.safeParse(jsonIn(body));
    if (parsed.success) return parsed.data;
    throw new GitHubError(`GitHub's answer to ${path} cannot be read: ${z.prettifyError(parsed.error)}`, 0);
  }
}

interface Response {
  status: number;
  headers: Map<string, string>;
  body: string;
}

/** As `gh api --include` prints it. */
function responseIn(printed: string): Response | null {
  const [head, status, lines = ''] = /^HTTP\/\S+ (\d{3}).*\r?\n((?:.+\r?\n)*)\r?\n?/.exec(printed) ?? [];
  if (head === undefined) return null;
  const headers = [...lines.matchAll(/^([\w-]+): *(.*)/gm)].map(
    ([, name = '', value = '']) => [name.toLowerCase(), value] as const,
  );
  return { status: Number(status), headers: new Map(headers), body: printed.slice(head.length) };
}

function limitIn({ status, headers, body }: Response): Date | null {
  if (status !== 403 && status !== 429) return null;
  const seconds = Number(headers.get('retry-after'));
  if (seconds > 0) return new Date(Date.now() + seconds * 1000);
  const resetMs = headers.get('x-ratelimit-remaining') === '0' ? Number(headers.get('x-ratelimit-reset')) * 1000 : 0;
  if (resetMs > Date.now()) return new Date(resetMs);
  return status === 429 || /rate limit/i.test(body) ? new Date(Date.now() + LEAST_PAUSE_MS) : null;
}

const DETAILS = z.object({ errors: z.array(z.object({ message: z.string() })) });

/** Gh leaves these out, and "Validation Failed" says nothing without them. */
function detailsIn({ body }: Response): string {
  return (DETAILS.safeParse(jsonIn(body)).data?.errors ?? []).map(({ message }) => ` ${message}`).join('');
}

function jsonIn(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
